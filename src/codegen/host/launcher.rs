//! The C function that launches a kernel. Its parameters depend only on the Python's, whatever the body comes to need.

use serde::Serialize;

use super::stem;
use crate::codegen::convention::{Convention, Parameter, Premise, Role, wrap};
use crate::codegen::literal;
use crate::codegen::names::{Namer, Usage, safe};
use crate::ir::{Array, Query};
use crate::limits::{self, MAX_AXES};
use crate::options::Backend;

/// The elements that one work-item may have of a `Local` argument.
const MOST_FOR_EACH_ITEM: usize = 1 << 10;

/// What the templates know of one.
#[derive(Serialize)]
pub struct Launcher {
    comment: String,
    signature: String,
    symbol: String,
    /// The initialiser of its `pk_rules`.
    rules: String,
    whole_groups: bool,
    /// The kernel's axis along each of the hardware's: those that it names, and all three.
    order: Vec<usize>,
    all_axes: Vec<usize>,
    /// Conditions under which it refuses any launch, and one that has work-items.
    refusals: Vec<String>,
    empty_arrays: Vec<String>,
    locals: Vec<Local>,
    /// Of the variables that `arguments` point to.
    declarations: Vec<String>,
    arguments: Vec<Argument>,
    /// For each parameter that the Python has.
    #[serde(skip)]
    pub given: Vec<Given>,
}

pub struct Given {
    pub name: String,
    /// An array's length along each axis, or a `Local`'s for the whole group.
    pub extents: Vec<String>,
}

#[derive(Serialize)]
struct Local {
    name: String,
    bytes: String,
}

#[derive(Serialize)]
struct Argument {
    /// In C the value, and elsewhere its address.
    value: String,
    bytes: String,
}

impl Launcher {
    /// A library has checks, and so needs none of the readable source's assumptions.
    pub fn of(kernel: &Convention, is_checked: bool) -> Launcher {
        let (result, suffix, first, array): (_, _, &[&str], _) = match kernel.backend {
            Backend::C => ("int", "", &[], None),
            Backend::OpenCl => ("cl_int", "_opencl", &["cl_command_queue queue", "cl_program program"], Some("cl_mem")),
            Backend::Cuda => ("CUresult", "_cuda", &["CUstream stream", "CUmodule module"], Some("CUdeviceptr")),
        };
        let mut namer = Namer::default();
        let taken = ["queue", "program", "stream", "module", "global_size", "local_size", "pk", "malloc", "free"];
        let types = kernel.params.iter().map(|param| &*param.host_type);
        for name in taken.into_iter().chain(types).chain([&*kernel.symbol]) {
            _ = (!namer.is_taken(name)).then(|| namer.take(name.into(), None, None));
        }
        let mut name = |name: &str| namer.take(safe(name, Usage::Variable, false), None, None);
        let mut params = Vec::from_iter(first.iter().map(|param| param.to_string()));
        let (mut given, mut refusals, mut locals) = (Vec::new(), Vec::new(), Vec::new());
        for Parameter { written_name, host_type: ty, role, .. } in &kernel.params {
            let (own, extents) = match role {
                Role::Value(_) => {
                    let own = name(written_name);
                    params.push(format!("{ty} {own}"));
                    (own, Vec::new())
                }
                Role::Array { rank, inner, .. } => {
                    let own = name(written_name);
                    let outer = rank - inner.len();
                    let extents =
                        Vec::from_iter((0..outer).map(|axis| name(&Array::extent_name(written_name, axis, outer))));
                    let pointer = array.map_or(format!("{ty} *{own}"), |handle| format!("{handle} {own}"));
                    params.push(extents.iter().fold(pointer, |line, extent| format!("{line}, int64_t {extent}")));
                    refusals.extend(extents.iter().map(|extent| format!("{extent} < 0")));
                    (own, extents.into_iter().chain(inner.iter().map(usize::to_string)).collect())
                }
                Role::Local { .. } => {
                    let own = name(&format!("{written_name}_per_item"));
                    params.push(format!("int64_t {own}"));
                    refusals.push(format!("{own} < 1 || {own} > {MOST_FOR_EACH_ITEM}"));
                    let length = format!("{own} * pk.group_items");
                    locals.push(Local { name: own.clone(), bytes: format!("(size_t)({length}) * sizeof({ty})") });
                    (own, vec![length])
                }
                Role::Extent { .. } | Role::Query(_) => continue,
            };
            given.push(Given { name: own, extents });
        }
        params.push("pk_size global_size, pk_size local_size".into());
        let mut launcher = Launcher {
            comment: comment(kernel, is_checked),
            signature: format!("{result} {}_launch{suffix}(\n    {})", stem(&kernel.name), params.join(",\n    ")),
            symbol: kernel.symbol.clone(),
            rules: rules(kernel, is_checked),
            whole_groups: kernel.whole_groups,
            order: kernel.order.clone(),
            all_axes: kernel.order.iter().copied().chain(kernel.order.len()..MAX_AXES).collect(),
            refusals,
            empty_arrays: Vec::new(),
            locals,
            declarations: Vec::new(),
            arguments: Vec::new(),
            given,
        };
        if !is_checked {
            launcher.test_premises(kernel);
            launcher.pass_arguments(kernel);
        }
        launcher
    }

    /// Refuses a launch that is outside the bounds that the source rests on.
    fn test_premises(&mut self, kernel: &Convention) {
        for (param, Given { name, extents }) in kernel.params.iter().zip(&self.given) {
            for premise in &kernel.premises {
                match (*premise, &param.role) {
                    (Premise::Sizes(bits), Role::Array { .. }) => {
                        self.refusals.extend(extents.iter().map(|extent| format!("{extent} >= (int64_t)1 << {bits}")))
                    }
                    (Premise::Magnitude(at, bits), &Role::Value(leaf)) if at == leaf && param.structure.is_none() => {
                        let limit = format!("(int64_t)1 << {bits}");
                        self.refusals.push(format!("{name} <= -({limit}) || {name} >= {limit}"))
                    }
                    (Premise::NotEmpty(at), &Role::Array { leaf, .. }) if at == leaf => self
                        .empty_arrays
                        .push(Vec::from_iter(extents.iter().map(|own| format!("{own} == 0"))).join(" || ")),
                    _ => {}
                }
            }
        }
    }

    fn pass_arguments(&mut self, kernel: &Convention) {
        let mut locals = self.locals.iter();
        for (at, param) in kernel.params.iter().enumerate() {
            let value = match (&param.role, kernel.backend) {
                (Role::Value(_) | Role::Array { .. }, _) => self.given[at].name.clone(),
                (Role::Local { offset, .. }, backend) => {
                    let Local { name, bytes } = locals.next().expect("each has been noted");
                    match backend {
                        Backend::C => format!("({} *)(pk_shared + pk_{name}_offset)", param.host_type),
                        Backend::Cuda if offset.is_some() => format!("pk_{name}_offset"),
                        Backend::Cuda => continue,
                        Backend::OpenCl => {
                            self.arguments.push(Argument { value: "NULL".into(), bytes: bytes.clone() });
                            continue;
                        }
                    }
                }
                (&Role::Extent { of, axis }, _) => self.given[of].extents[axis].clone(),
                (&Role::Query(query), _) => size_of_launch(query),
            };
            let is_variable = value.starts_with(char::is_alphabetic) && !value.contains(['.', ' ']);
            let value = if is_variable || kernel.backend == Backend::C {
                value
            } else {
                self.declarations.push(format!("int64_t pk_{} = {value};", param.name));
                format!("pk_{}", param.name)
            };
            let bytes = format!("sizeof {value}");
            let value = if kernel.backend == Backend::C { value } else { format!("&{value}") };
            self.arguments.push(Argument { value, bytes });
        }
    }
}

/// From the `pk_grid` that is called `pk`.
pub fn size_of_launch(query: Query) -> String {
    let field = match query {
        Query::LocalSize(_) => "local",
        Query::NumGroups(_) => "groups",
        Query::RequestedSize(_) => "requested",
        Query::GlobalSize(_) => "size",
        _ => unreachable!("{query:?} is not a size"),
    };
    format!("pk.{field}[{}]", query.axis().unwrap_or(0))
}

fn comment(kernel: &Convention, is_checked: bool) -> String {
    let outcome = match kernel.backend {
        _ if is_checked => "It gives PK_OK, or else PK_INVALID if nothing ran, PK_FAULT or PK_NO_MEMORY.",
        Backend::C => "It runs on the calling thread, and gives PK_OK, or else PK_INVALID or PK_NO_MEMORY.",
        Backend::OpenCl => "It queues the kernel, and gives CL_INVALID_VALUE for a size that is not allowed.",
        Backend::Cuda => "It queues the kernel, and gives CUDA_ERROR_INVALID_VALUE for a size that is not allowed.",
    };
    let assumptions = kernel.assumptions.iter().filter(|_| !is_checked).cloned();
    let sentences = [format!("Launches `{}`.", kernel.name), outcome.into()];
    let notes = Vec::from_iter(sentences.into_iter().chain(kernel.group_size_rule()).chain(assumptions)).join(" ");
    let doc = kernel.doc.iter().flat_map(|doc| doc.lines().chain([""])).map(str::to_owned);
    let remarks = kernel.params.iter().filter_map(|param| {
        let access = match param.role {
            Role::Array { is_written, .. } => {
                format!("{}, {}", param.host_type, if is_written { "written" } else { "only read" })
            }
            Role::Local { .. } => format!("local memory, in elements of {} for each work-item", param.host_type),
            _ => String::new(),
        };
        let remark = Vec::from_iter([&*access, &param.remark].into_iter().filter(|part| !part.is_empty())).join("; ");
        (!remark.is_empty()).then(|| format!("  {}: {remark}", param.written_name))
    });
    Vec::from_iter(doc.chain(wrap(&notes)).chain(remarks).map(|line| literal::comment(&line))).join("\n")
}

fn rules(kernel: &Convention, is_checked: bool) -> String {
    let braced = |lengths: [Option<u32>; MAX_AXES]| {
        format!("{{{}}}", Vec::from_iter(lengths.map(|length| length.unwrap_or(0).to_string())).join(", "))
    };
    let bits = kernel.premises.iter().filter_map(|premise| premise.size_bits().filter(|_| !is_checked)).min();
    format!(
        "{{{}, {}, {}, {}, {}, {}, {}}}",
        kernel.order.len(),
        kernel.whole_groups,
        braced(kernel.local_size),
        braced(kernel.largest_local_size),
        braced(kernel.usual_local_size().map(Some)),
        kernel.row_multiple,
        bits.map_or(limits::ELEMENTS, |bits| (1 << bits) - 1),
    )
}
