//! The function that is launched or called from outside: what it declares, and its lowering with all that it reaches.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::names::AT_END;
use super::signature::Signature;
use super::{Session, recursion};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::function::{self, Instance, Role};
use crate::front::lower::lowerer::{Lowerer, Scope};
use crate::front::lower::passing::Passed;
use crate::front::lower::results::Returned;
use crate::front::source::files::MAIN;
use crate::front::types::compound::Type;
use crate::front::types::ty::Class;
use crate::front::types::value::{FunctionRef, Value};
use crate::front::types::view::View;
use crate::ir::{ArrayId, Holder, Program, Query, Site};
use crate::limits;
use crate::options::{Checks, Fp};
use crate::signature::{Apart, Declared, ParamType};
use crate::structure::{SourceParam, Structure};

/// The name under which a live function's file lists what a launch passes for it.
const CAPTURED: &str = "__passed__";

/// Which function to treat as the kernel, and how.
pub struct Request<'a> {
    pub name: &'a str,
    pub types: &'a [(String, ParamType)],
    pub elementwise: bool,
    pub sanitised: bool,
    /// Pairs of leaves, the earlier first, that are given one and the same array.
    pub twins: &'a [[usize; 2]],
}

/// What a kernel declares, before it is checked.
pub struct Interface {
    /// The leaves of `sources`.
    pub params: Vec<Declared>,
    pub sources: Vec<SourceParam>,
    /// How many of the last `sources` the function does not declare: they hold what a live function has captured.
    pub captured: usize,
    /// How many of the function's first parameters can be given by position.
    pub positional: usize,
    pub fp: Option<Fp>,
    pub checks: Option<Checks>,
}

pub struct Lowered {
    pub program: Program,
    pub sites: Vec<Site>,
    /// The parameters that a launch passes.
    pub params: Vec<(String, ParamType)>,
    pub apart: Vec<Apart>,
    pub private_bytes: usize,
    /// The ids and sizes that the text asks for. One whose value is unused is not in `program`, and still shapes the launch.
    pub named_queries: FxHashSet<Query>,
    /// A bound on the height of the kernel with every helper inlined.
    pub height: usize,
    /// The kernel's name.
    pub span: Span,
    pub warnings: Vec<Diagnostic>,
}

impl Lowered {
    /// A kernel that was made from others, and has no text of its own.
    pub fn derived(
        program: Program,
        sites: Vec<Site>,
        params: Vec<(String, ParamType)>,
        private_bytes: usize,
        height: usize,
    ) -> Lowered {
        let (apart, named_queries, span, warnings) = Default::default();
        Lowered { program, sites, params, apart, private_bytes, named_queries, height, span, warnings }
    }
}

type TypedLeaves = Vec<(String, ParamType)>;

/// A function that is called rather than launched.
pub struct LoweredFunction {
    /// Its entry is a helper.
    pub lowered: Lowered,
    /// The numbers and arrays that it returns, in order.
    pub results: Vec<ParamType>,
    /// What they are the leaves of.
    pub structure: Option<Structure>,
    /// It returns several, or one inside something else.
    pub returns_a_tuple: bool,
    pub has_effects: bool,
    /// It loops over all of an array outside any `prange`, which launches would do better.
    pub has_array_code: bool,
}

/// A parameter that a launch gives an argument for.
struct Source {
    name: String,
    span: Span,
    ty: Option<Type>,
    default: Option<Value>,
    /// The constant shape of an array that was captured.
    shape: Vec<usize>,
}

/// The function, and what it takes.
struct Entry {
    function: FunctionRef,
    signature: Rc<Signature>,
    /// Its first parameter is the work-item's index.
    is_elementwise: bool,
    sources: Vec<Source>,
    captured: usize,
}

/// The Python package writes a path with middle dots, which a name may have. A captured value's number follows a space.
pub fn shown(name: &str) -> String {
    name.split_once(' ').map_or(name, |(name, _)| name).replace('·', ".")
}

impl Session<'_> {
    fn find(&mut self, request: &Request) -> Result<Entry, Diagnostic> {
        let function = self.function_named(MAIN, request.name)?;
        let signature = self.signature(function)?;
        let is_elementwise = request.elementwise || signature.elementwise;
        if is_elementwise
            && !signature.params.first().is_some_and(|index| index.ty.as_ref().is_none_or(Type::is_integer))
        {
            let message = "the first parameter of an elementwise kernel is the work-item's index, an integer";
            return Err(Diagnostic::new(signature.params.first().map_or(signature.span, |first| first.span), message));
        }
        if let Some(rest) = signature.params.last().filter(|_| signature.has_rest) {
            return Err(
                Diagnostic::new(rest.span, "`*args` is only for helpers").help("name each parameter, or take a tuple")
            );
        }
        let source = |param: &super::signature::Parameter| Source {
            name: shown(&param.name),
            span: param.span,
            ty: param.ty.clone(),
            default: param.default.clone().and_then(Result::ok),
            shape: Vec::new(),
        };
        let mut sources = Vec::from_iter(signature.params[usize::from(is_elementwise)..].iter().map(source));
        let captured = self.captured_sources(signature.span)?;
        let count = captured.len();
        sources.extend(captured);
        Ok(Entry { function, signature, is_elementwise, sources, captured: count })
    }

    fn captured_sources(&mut self, span: Span) -> Result<Vec<Source>, Diagnostic> {
        let file = self.files.get(MAIN);
        let listed =
            file.binding_of(CAPTURED, AT_END).and_then(|_| self.global(&file, CAPTURED, AT_END, span)).transpose()?;
        let length = |value: &Value| {
            if let Value::Scalar(length) = value { usize::try_from(length.known_int()?).ok() } else { None }
        };
        let source = |entry: &Value| match entry.parts() {
            [Value::Text(name), ty, shape @ ..] => Some(Source {
                name: name.to_string(),
                span,
                ty: Some(ty.as_type()?),
                default: None,
                shape: shape.iter().flat_map(Value::parts).map(length).collect::<Option<_>>()?,
            }),
            _ => None,
        };
        let sources: Option<_> = listed.iter().flat_map(Value::parts).map(source).collect();
        sources.ok_or_else(|| Diagnostic::new(span, format!("`{CAPTURED}` is a name that pykern keeps for itself")))
    }

    pub fn interface(&mut self, request: &Request) -> Result<Interface, Diagnostic> {
        let Entry { function, signature, sources: own, captured, .. } = self.find(request)?;
        let (mut params, mut sources) = (Vec::new(), Vec::new());
        for Source { name, span, ty, default, .. } in own {
            let structure = ty.as_ref().map(|ty| self.structure_of(ty, span)).transpose()?;
            let default = match (default, ty.filter(|ty| ty.as_plain().is_none())) {
                (Some(default), Some(ty)) => {
                    let scope = Scope::module(self.files.get(function.file), function.binding);
                    Lowerer::at_module_level(self, &scope, |lowerer| lowerer.fit(default, &ty, "", span)).ok()
                }
                (default, _) => default.filter(|default| matches!(default, Value::Scalar(_))),
            };
            let mut defaults = Vec::new();
            if let Some(default) = &default {
                default.each(&mut |value| {
                    if let Value::Scalar(number) = value {
                        defaults.push(number.ty.known.as_ref().and_then(|known| known.to_number(number.dtype())));
                    }
                });
            }
            let leaves = structure
                .as_ref()
                .map(|structure| structure.leaves(&name).into_iter().map(|leaf| (leaf.name, Some(leaf.ty))).collect());
            let leaves: Vec<_> = leaves.unwrap_or_else(|| vec![(name.clone(), None)]);
            let default = |at: usize| defaults.get(at).copied().flatten();
            params.extend(leaves.into_iter().enumerate().map(|(at, (name, ty))| Declared {
                name,
                ty,
                default: default(at),
            }));
            sources.push(SourceParam { name, structure });
        }
        if params.len() > limits::PARAMETERS {
            let message = format!("the kernel has more parameters than the limit of {}", limits::PARAMETERS);
            let error = Diagnostic::new(signature.span, message);
            return Err(if params.len() > sources.len() {
                error.note("each number in a vector or a record counts as one")
            } else {
                error
            });
        }
        let Signature { positional, fp, checks, .. } = *signature;
        Ok(Interface { params, sources, captured, positional, fp, checks })
    }

    /// What the function is compiled for, and the parameters that carry that.
    fn typed(&mut self, request: &Request, entry: &Entry) -> Result<(Vec<Passed>, TypedLeaves), Vec<Diagnostic>> {
        self.interface(request).map_err(|error| vec![error])?;
        let given = |name: &str| request.types.iter().rev().find(|(known, _)| known == name).map(|&(_, ty)| ty);
        let (mut params, mut untyped, mut arrays) = (Vec::new(), Vec::new(), 0);
        let mut all = Vec::from_iter(entry.is_elementwise.then(|| Passed::Scalar(Class::count())));
        for (position, Source { name, span, ty, default, shape }) in entry.sources.iter().enumerate() {
            let defaulted =
                if let Some(Value::Scalar(number)) = default { Some(number.class().as_type()) } else { None };
            let Some(ty) = ty.clone().or(given(name).or(defaulted).map(Type::Plain)) else {
                untyped.push((name.as_ref(), *span));
                continue;
            };
            let mut passed = self.passed_for(&ty, *span).map_err(|error| vec![error])?;
            let leaves = self.structure_of(&ty, *span).map_err(|error| vec![error])?.leaves(name);
            params.extend(leaves.into_iter().map(|leaf| (leaf.name, leaf.ty)));
            passed.each_mut(&mut |passed| {
                if let Passed::Array { frame } = passed {
                    if shape.len() == frame.array.shape.len() {
                        let array = crate::ir::Array { element_shape: shape.clone(), ..frame.array.clone() };
                        *frame = View {
                            is_argument: true,
                            element_rank: frame.element_rank,
                            ..View::whole(frame.id, array)
                        }
                        .frame();
                    }
                    (frame.id, arrays) = (ArrayId(arrays), arrays + 1);
                }
            });
            if position + entry.captured >= entry.sources.len() {
                // No name in the source has a space.
                let name = format!("{name} {}", self.captured.len());
                self.captured.push(name.as_str().into());
                passed = Passed::Named(name.into(), passed.into());
            }
            all.push(passed);
        }
        let array_at = |position: usize| ArrayId(params[..position].iter().filter(|(_, ty)| ty.rank() > 0).count());
        self.twins = request.twins.iter().map(|pair| pair.map(array_at)).collect();
        if untyped.is_empty() { Ok((all, params)) } else { Err(vec![has_no_type(&untyped)]) }
    }

    /// The parameter of the entry that stands for this one, which a launch has given the same array.
    pub fn twin_of(&self, array: ArrayId) -> ArrayId {
        self.twins.iter().find(|[_, later]| *later == array && self.is_at_entry()).map_or(array, |&[first, _]| first)
    }

    pub fn lower(mut self, request: &Request) -> Result<Lowered, Vec<Diagnostic>> {
        self.sanitised = request.sanitised;
        let entry = self.find(request).map_err(|error| vec![error])?;
        let (passed, params) = self.typed(request, &entry)?;
        self.calling.push((entry.function, Vec::new()));
        self.named_queries.extend(entry.is_elementwise.then_some(Query::GlobalId(0)));
        self.named_queries.extend(entry.signature.axes.checked_sub(1).map(Query::GlobalId));
        self.shared_bytes = entry.signature.shared_bytes;
        let role = if entry.is_elementwise { Role::Elementwise } else { Role::Kernel };
        let (lowered, instance) = function::lower(&mut self, entry.function, &entry.signature, &passed, role)?;
        let id = self.add_function(lowered);
        Ok(self.finish(&Instance { id, ..instance }, params, entry.signature.span))
    }

    /// Lowers a function as a helper: a CPU function if `on_cpu`, and else one for an algorithm to apply.
    pub fn lower_function(self, request: &Request, on_cpu: bool) -> Result<LoweredFunction, Vec<Diagnostic>> {
        self.lower_called(request, on_cpu, |_| {}).map(|(function, _)| function)
    }

    /// The same, once `adapt` has seen what it is passed. It gives the type of its result too.
    pub(super) fn lower_called(
        mut self,
        request: &Request,
        on_cpu: bool,
        adapt: impl FnOnce(&mut Vec<Passed>),
    ) -> Result<(LoweredFunction, Option<Returned>), Vec<Diagnostic>> {
        (self.in_kernel, self.on_cpu, self.sanitised) = (false, on_cpu, request.sanitised);
        let entry = self.find(&Request { elementwise: false, ..*request }).map_err(|error| vec![error])?;
        let (mut passed, params) = self.typed(request, &entry)?;
        adapt(&mut passed);
        self.calling.push((entry.function, Vec::new()));
        let (instance, signature) = (self.lower_helper(entry.function, &entry.signature, &passed)?, &entry.signature);

        let class_of = |class: Class| if on_cpu { class } else { class.computed() };
        let results = instance.result.iter().flat_map(|result| result.leaves(&class_of)).collect();
        let structure = instance.result.as_ref().map(|returned| {
            let error = Diagnostic::new(
                signature.span,
                format!("`{}` returns something that is not made of numbers", signature.name),
            );
            Self::structure_of_result(returned, &class_of).ok_or_else(|| vec![error])
        });
        let structure = structure.transpose()?;
        let returns_a_tuple = !matches!(structure, None | Some(Structure::Plain(_)));
        if !instance.local_arrays.is_empty() || params.iter().any(|(_, ty)| matches!(ty, ParamType::Local(_))) {
            return Err(vec![Diagnostic::new(signature.span, "local memory is only for kernels")]);
        }
        let is_recursive = self.recursion.is_used;
        let mut lowered = self.finish(&instance, params, signature.span);
        if is_recursive {
            recursion::mark_cycles(&mut lowered.program);
        }
        let Instance { has_effects, has_array_code, result, .. } = instance;
        Ok((LoweredFunction { lowered, results, structure, returns_a_tuple, has_effects, has_array_code }, result))
    }

    fn finish(self, entry: &Instance, params: Vec<(String, ParamType)>, span: Span) -> Lowered {
        let height = self.files.height() * self.functions.len().min(limits::CALL_DEPTH);
        let constant_reads = self.constant_reads.into_iter().collect();
        let program = Program { constant_reads, ..Program::new(self.functions, entry.id) };
        let position = |array| program.kernel().params.iter().position(|param| param.holder == Holder::Array(array));
        let apart = entry.apart.iter().filter_map(|apart| {
            Some(Apart { params: [position(apart.arrays[0])?, position(apart.arrays[1])?], span: apart.span })
        });
        let (apart, private_bytes) = (apart.collect(), entry.private_bytes);
        let Session { sites, named_queries, warnings, .. } = self;
        Lowered { program, sites, params, apart, private_bytes, named_queries, height, span, warnings }
    }
}

/// One error for all of a function's parameters that have no type.
fn has_no_type(params: &[(&str, Span)]) -> Diagnostic {
    let (first, span) = params[0];
    let message = match params.len() - 1 {
        0 => format!("the parameter `{first}` has no type"),
        1 => format!("the parameter `{first}` has no type, and nor has `{}`", params[1].0),
        others => format!("the parameter `{first}` has no type, and nor have {others} others"),
    };
    Diagnostic::new(span, message).help(format!(
        "annotate it, as in `{first}: Array[f32]`, or give its type (`types=` of `pk.Kernel`, or \
         `--type {first}=TYPE` in the command)"
    ))
}
