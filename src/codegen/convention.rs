//! How a readable kernel is launched without pykern: as data, and as the comment above it.

use std::sync::Arc;

use super::dialect::Dialect;
use super::plain::PlainKernel;
use super::printer::{Printer, Restrict, Shell, WIDTH};
use crate::dtype::DType;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::Backend;
use crate::structure::Structure;

/// By the number of axes, a group that any device takes and that fills a GPU's warps, along the hardware's axes.
const USUAL_GROUPS: [[u32; MAX_AXES]; MAX_AXES] = [[256, 1, 1], [16, 16, 1], [16, 4, 4]];

/// An everyday bound that readable source may rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Premise {
    /// Sizes and lengths are below this power of two.
    Sizes(u32),
    /// The integer leaf at this position is below this power of two in magnitude.
    Magnitude(usize, u32),
    /// The array leaf at this position has an element.
    NotEmpty(usize),
}

impl Premise {
    pub fn size_bits(self) -> Option<u32> {
        if let Premise::Sizes(bits) = self { Some(bits) } else { None }
    }
}

pub struct Convention {
    pub backend: Backend,
    /// As the Python has it.
    pub name: Name,
    pub symbol: String,
    pub(super) doc: Option<String>,
    /// The kernel's axis that each of the hardware's runs along, for as many as it names.
    pub(super) order: Vec<usize>,
    pub(super) whole_groups: bool,
    /// Along each of the kernel's axes, what the size of a group must be, and what it may not pass.
    pub(super) local_size: [Option<u32>; MAX_AXES],
    pub(super) largest_local_size: [Option<u32>; MAX_AXES],
    /// What its length along axis 0 must be a multiple of.
    pub(super) row_multiple: u32,
    /// What the code takes for granted, a sentence each.
    pub(super) assumptions: Vec<String>,
    pub(super) premises: Vec<Premise>,
    /// Those that the Python has come first.
    pub(super) params: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    /// As the Python has it. That of a field is its path.
    pub written_name: String,
    /// Its type or its elements', in the kernel's language and in C.
    pub ty: String,
    pub host_type: String,
    pub structure: Option<Arc<Structure>>,
    /// Of it or of its elements, whether or not that is a struct.
    pub layout: Structure,
    pub role: Role,
    /// What a reader cannot tell from its type.
    pub remark: String,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    /// This and the next two are arguments, each with the position of its first leaf.
    Value(usize),
    /// `inner` has the lengths of its last axes, if those hold vectors or matrices that are not structs here.
    Array {
        leaf: usize,
        rank: usize,
        inner: Vec<usize>,
        is_written: bool,
    },
    /// In CUDA it is no parameter. Any but the first has one that says where it lies in the dynamic shared memory.
    Local {
        leaf: usize,
        offset: Option<String>,
    },
    /// Of the parameter at this position.
    Extent {
        of: usize,
        axis: usize,
    },
    Query(Query),
}

impl Convention {
    /// `offsets` names the parameters that place CUDA's local arguments after the first.
    pub fn of(kernel: &PlainKernel, printer: &Printer, shell: &Shell, offsets: &[(ArrayId, String)]) -> Convention {
        let function = printer.function;
        let per_item = function.arrays.iter().filter(|array| matches!(array.shape[0], Dim::Var(_)));
        let bytes: usize =
            per_item.map(|array| Array { shape: array.shape[1..].into(), ..array.clone() }.fixed_bytes()).sum();
        let params = Vec::from_iter(function.params.iter().map(|param| Parameter::of(param, kernel, printer, offsets)));
        let holds_records = |param: &Parameter| {
            matches!((&param.role, param.structure.as_deref()), (Role::Array { .. }, Some(Structure::Record { .. })))
        };
        let mut assumptions = Vec::from_iter(
            [
                (bytes > 0).then(|| format!("It takes {bytes} bytes of stack for each work-item of a group.")),
                params.iter().any(holds_records).then(|| {
                    "An array of records is laid out as C lays out their structs, which is NumPy's `align=True`.".into()
                }),
                (shell.restrict != Restrict::None).then(|| "An array that is written must not overlap another.".into()),
            ]
            .into_iter()
            .flatten(),
        );
        assumptions.extend_from_slice(&kernel.assumptions);
        let numbers = |lengths: &[Option<Expr>; MAX_AXES]| {
            lengths.each_ref().map(|length| length.as_ref().and_then(Expr::as_int).map(|length| length as u32))
        };
        Convention {
            backend: printer.file.dialect.backend,
            name: function.name.clone(),
            symbol: shell.name.clone(),
            doc: function.doc.clone(),
            order: kernel.order.clone(),
            whole_groups: kernel.whole_groups,
            local_size: numbers(&kernel.group_size.exactly),
            largest_local_size: numbers(&kernel.group_size.at_most),
            row_multiple: kernel.row_multiple,
            assumptions,
            premises: kernel.premises.clone(),
            params,
        }
    }

    /// The lines of the comment above the kernel.
    pub(super) fn notes(&self) -> Vec<String> {
        let renaming = (*self.name != self.symbol).then(|| format!("Its name in the Python is `{}`.", self.name));
        let rounding = "Every work-item of every group runs, so the size must be a multiple of the group's unless the \
                        kernel tests its ids.";
        let sentences = [self.how_to_launch()].into_iter().chain(self.mapping()).chain(self.group_size_rule());
        let sentences = sentences.chain(self.whole_groups.then(|| rounding.into()));
        let mut lines = wrap(&Vec::from_iter(sentences.chain(self.assumptions.clone()).chain(renaming)).join(" "));
        let mut rows = Vec::new();
        for param in &self.params {
            if let Role::Local { offset: Some(offset), .. } = &param.role {
                let place =
                    format!("where {} starts in the dynamic shared memory, in bytes; a multiple of 16", param.name);
                rows.push((offset, place));
            } else {
                rows.extend(Some((&param.name, self.meaning(param))).filter(|(_, meaning)| !meaning.is_empty()));
            }
        }
        let widest = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        lines.extend(rows.into_iter().map(|(name, meaning)| format!("  {name:widest$}  {meaning}")));
        lines
    }

    fn how_to_launch(&self) -> String {
        let dimensions = ["one dimension", "two dimensions", "three dimensions"][self.order.len() - 1];
        let axes = ["x", "x and y", "x, y and z"][self.order.len() - 1];
        match (self.backend, self.whole_groups) {
            (Backend::C, false) => {
                format!("One call runs every work-item of a launch in {dimensions}, on the calling thread.")
            }
            (Backend::C, true) => {
                format!("One call runs every group of a launch in {dimensions}, on the calling thread.")
            }
            (Backend::OpenCl, false) => {
                format!("Launch it in {dimensions}, with a global size of exactly the work-items wanted.")
            }
            (Backend::OpenCl, true) => format!("Launch it in {dimensions}."),
            (Backend::Cuda, false) => {
                format!("Launch it along {axes}, with blocks of any size that cover the global size.")
            }
            (Backend::Cuda, true) => format!("Launch it along {axes}; a block is a group."),
        }
    }

    fn mapping(&self) -> Option<String> {
        let axes = listed(self.order.iter().map(usize::to_string));
        match self.backend {
            _ if self.order.len() == 1 => None,
            Backend::C => None,
            Backend::OpenCl => Some(format!("Its dimensions are, in order, the Python's axes {axes}.")),
            Backend::Cuda => Some(format!("Those are, in order, the Python's axes {axes}.")),
        }
    }

    pub(super) fn group_size_rule(&self) -> Option<String> {
        let mut rules = Vec::new();
        for axis in 0..self.order.len() {
            let along = if self.order.len() == 1 { String::new() } else { format!(" along axis {axis}") };
            rules.extend(match (self.local_size[axis], self.largest_local_size[axis]) {
                (Some(length), most) if most.is_none_or(|most| length <= most) => Some(format!("{length}{along}")),
                (_, most) => most.map(|most| format!("at most {most}{along}")),
            });
        }
        rules.extend((self.row_multiple > 1).then(|| format!("a multiple of {} along axis 0", self.row_multiple)));
        (!rules.is_empty()).then(|| format!("The size of a group must be {}.", listed(rules.into_iter())))
    }

    /// The rule that a group of this size would break.
    pub fn rule_against(&self, size: [u32; MAX_AXES]) -> Option<String> {
        let is_allowed = |axis: usize| {
            self.local_size[axis].is_none_or(|length| length == size[axis])
                && self.largest_local_size[axis].is_none_or(|most| most >= size[axis])
        };
        self.group_size_rule().filter(|_| !(0..MAX_AXES).all(is_allowed) || !size[0].is_multiple_of(self.row_multiple))
    }

    /// The size of a group where a launch chooses none.
    pub(super) fn usual_local_size(&self) -> [u32; MAX_AXES] {
        let mut size = [1; MAX_AXES];
        for (&axis, usual) in self.order.iter().zip(USUAL_GROUPS[self.order.len() - 1]) {
            let usual = if axis == 0 { usual.max(self.row_multiple) } else { usual };
            size[axis] = self.local_size[axis].unwrap_or(usual.min(self.largest_local_size[axis].unwrap_or(usual)));
        }
        size
    }

    /// Allows only the usual size of group, if the kernel runs whole ones, as code that was compiled for that must.
    pub fn fix_local_size(&mut self) -> [u32; MAX_AXES] {
        let size = self.usual_local_size();
        if self.whole_groups {
            self.local_size = size.map(Some);
        }
        size
    }

    /// What to pass for a parameter, where its name and its type do not say.
    fn meaning(&self, param: &Parameter) -> String {
        let role = match param.role {
            Role::Value(_) | Role::Array { rank: 1, .. } => String::new(),
            Role::Array { rank, .. } => format!("{rank} dimensions, in C order"),
            Role::Local { .. } => match self.backend {
                Backend::C => "room for one group's local memory",
                Backend::OpenCl => "local memory for the whole group",
                Backend::Cuda => "starts the dynamic shared memory, and is not passed",
            }
            .into(),
            Role::Extent { of, axis } => match &self.params[of] {
                Parameter { name, role: Role::Array { rank: 2.., .. }, .. } => format!("{name}.shape[{axis}]"),
                Parameter { name, .. } => format!("the number of elements in {name}"),
            },
            Role::Query(Query::LocalSize(axis)) => format!("the size of a group along axis {axis}"),
            Role::Query(Query::NumGroups(axis)) => format!("the number of groups along axis {axis}"),
            Role::Query(size) => format!("the number of work-items along axis {}", size.axis().unwrap_or(0)),
        };
        Vec::from_iter([&*role, &param.remark].into_iter().filter(|part| !part.is_empty())).join("; ")
    }
}

impl Parameter {
    fn of(param: &Param, kernel: &PlainKernel, printer: &Printer, offsets: &[(ArrayId, String)]) -> Parameter {
        let function = printer.function;
        let (name, dtype, structure) = match param.holder {
            Holder::Var(id) => (&printer.vars[id.0], function.vars[id.0].ty, &function.vars[id.0].structure),
            Holder::Array(id) => (&printer.arrays[id.0], function.arrays[id.0].dtype, &function.arrays[id.0].element),
        };
        let (role, remark) = match (param.meaning, param.holder) {
            (Meaning::Argument(leaf), Holder::Var(var)) => (Role::Value(leaf), members_of(function, var)),
            (Meaning::Argument(leaf), Holder::Array(id)) => {
                let array = &function.arrays[id.0];
                let offset = offsets.iter().find(|(placed, _)| *placed == id).map(|(_, name)| name.clone());
                let role = match array.space {
                    Space::Local => Role::Local { leaf, offset },
                    _ => {
                        let own = &kernel.params[leaf].element_shape;
                        let inner = if structure.is_none() { own.clone() } else { Vec::new() };
                        Role::Array { leaf, rank: array.outer_rank(), inner, is_written: printer.effects.writes[id.0] }
                    }
                };
                let whole =
                    structure.as_deref().map(|element| Structure::Array { rank: 1, element: element.clone().into() });
                let mut leaves = kernel.params.iter().skip(leaf).take(whole.map_or(1, |whole| whole.leaves("").len()));
                let halves = leaves.any(|own| own.ty.dtype() == DType::F16).then(|| match structure {
                    Some(_) => "a half-precision float is held as its bits".to_owned(),
                    None => "the bits of half-precision floats".to_owned(),
                });
                (role, halves)
            }
            (Meaning::Extent(array, axis), _) => {
                let of = function.params.iter().position(|param| param.holder == Holder::Array(array));
                (Role::Extent { of: of.expect("only a parameter's extents are passed"), axis }, None)
            }
            (Meaning::Query(query), _) => (Role::Query(query), None),
            (meaning, _) => unreachable!("a readable kernel has no parameter for {meaning:?}"),
        };
        let type_in = |dialect: &Dialect, dtype: DType| match structure {
            Some(structure) => printer.file.name_of_type(structure).to_owned(),
            None => dialect.scalar(dtype).to_owned(),
        };
        Parameter {
            name: name.clone(),
            written_name: match param.holder {
                Holder::Var(id) => function.vars[id.0].name.to_string(),
                Holder::Array(id) => function.arrays[id.0].name.to_string(),
            },
            layout: structure.as_deref().cloned().unwrap_or(Structure::tensor(dtype, &[])),
            ty: type_in(printer.file.dialect, printer.passed_as(dtype)),
            host_type: type_in(Dialect::of(Backend::C), dtype),
            structure: structure.clone(),
            role,
            remark: remark.unwrap_or_default(),
        }
    }
}

/// What a number means, if it is a member of an enum.
fn members_of(function: &Function, var: VarId) -> Option<String> {
    function.groupings.named.iter().find_map(|grouping| match &grouping.structure {
        Structure::Enum { name, members } if grouping.name == function.vars[var.0].name => {
            let members = members.iter().enumerate().map(|(at, member)| format!("{at} for {member}"));
            Some(format!("a member of {name}: {}", Vec::from_iter(members).join(", ")))
        }
        _ => None,
    })
}

/// `a, b and c`
pub fn listed(items: impl Iterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

pub(super) fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| "// ".len() + line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}
