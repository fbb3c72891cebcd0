//! Functions that are called rather than launched: CPU functions, and those that the parallel algorithms apply.

use std::sync::Arc;

use super::array_function::{HeapPlan, write_out_helpers};
use crate::abi::function::Plan;
use crate::analysis::effects::effects;
use crate::compile::checked::{Checked, in_precision};
use crate::compile::pipeline::settle;
use crate::compile::pipeline::verify_after;
use crate::compile::{Module, Report, Settings, plain_source, request};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::front::{Lowered, LoweredFunction};
use crate::ir::*;
use crate::options::Backend;
use crate::passes::checks::shared_updates;
use crate::passes::derive::prange;
use crate::passes::readable::idioms;
use crate::passes::simplify::unused;
use crate::signature::ParamType;
use crate::stack::deep;
use crate::structure::Structure;

/// What a function gives and does, for one set of argument types.
#[derive(Clone, Debug)]
pub struct Summary {
    pub results: Vec<ParamType>,
    pub returns_a_tuple: bool,
    /// What the results are the leaves of.
    pub structure: Option<Structure>,
    /// It writes to an array, or prints.
    pub has_effects: bool,
    /// By parameter, whether it is an array that may be written.
    pub writes: Vec<bool>,
    /// It has two parameters, and exchanging its arguments is seen to change nothing.
    pub commutes: bool,
}

/// A CPU function as kernels.
pub struct CpuFunction {
    pub summary: Summary,
    pub serial: Arc<Checked>,
    pub loops: Vec<Arc<Checked>>,
    pub plan: Plan,
    pub pranges: Vec<Prange>,
    /// If it has array code.
    pub heap: Option<HeapPlan>,
}

/// What became of one `prange`.
pub struct Prange {
    span: Span,
    /// Its file and line.
    pub place: String,
    /// The number of its loop in the plan, if it runs in parallel.
    pub kernel: Option<usize>,
    /// What keeps it in order, or, if it has a kernel, may have it run again in order.
    pub obstacle: Option<Obstacle>,
}

pub struct Obstacle {
    /// It follows "because".
    pub reason: String,
    pub help: String,
    /// Rendered, with the source.
    pub warning: String,
}

impl Module {
    /// Checks the function `name` for an algorithm to apply.
    pub fn summary(&self, name: &str, settings: &Settings) -> Result<Summary, Report> {
        self.with_function(name, settings, false, |function| Ok(summary(&function)))
    }

    /// Checks the function `name` as a CPU function.
    pub fn cpu_function(&self, name: &str, settings: &Settings) -> Result<CpuFunction, Report> {
        let as_loops = |function: LoweredFunction| {
            // An extern takes only an array that is a parameter.
            let has_externs = function.lowered.program.functions.iter().any(|helper| helper.foreign.is_some());
            Ok((has_externs || !function.has_array_code).then(|| self.split(function, settings)))
        };
        let plain = (!settings.residence.on_device).then(|| self.with_function(name, settings, true, as_loops));
        match plain {
            Some(Ok(Some(split))) => self.run(|_| split),
            _ => self.array_function(name, settings),
        }
    }

    /// The kernels of its array code and of its `prange` loops, for people to read. Each is named after its line.
    pub fn function_kernels(&self, name: &str, settings: &Settings) -> Result<Vec<Arc<Checked>>, Report> {
        let CpuFunction { serial, loops, pranges, heap, .. } = self.cpu_function(name, settings)?;
        let mut spans = Vec::new();
        if let Some(heap) = &heap {
            let launch_of = |number| heap.requests.iter().find(|request| request.service.kernel() == Some(number));
            let launches = (0..heap.kernels.len()).filter_map(launch_of);
            spans.extend(launches.map(|request| request.span));
        }
        let prange_of = |number| pranges.iter().find(|prange| prange.kernel == Some(number));
        spans.extend((0..loops.len()).filter_map(prange_of).map(|prange| prange.span));
        let lines = Vec::from_iter(spans.into_iter().map(|span| serial.sources[span.file as usize].line_of(span)));
        let rename = |(at, mut kernel): (usize, Arc<Checked>)| {
            let line = lines[at];
            let earlier = lines[..at].iter().filter(|&&other| other == line).count();
            let suffix = if earlier > 0 { format!("_{}", earlier + 1) } else { String::new() };
            let own = Arc::get_mut(&mut kernel).expect("it has just been made");
            own.name = format!("{name}_line_{line}{suffix}");
            // Nothing here calls it, so it is printed as a kernel of the user's is.
            own.in_function = false;
            deep(own.program.levels, || {
                own.program.kernel_mut().name = own.name.as_str().into();
                write_out_helpers(&mut own.program, own.array_code.is_some());
                if own.array_code.is_some() {
                    idioms::hide_library_calls(own.program.kernel_mut());
                }
            });
            kernel
        };
        Ok(heap.into_iter().flat_map(|heap| heap.kernels).chain(loops).enumerate().map(rename).collect())
    }

    fn array_function(&self, name: &str, settings: &Settings) -> Result<CpuFunction, Report> {
        self.run(|session| {
            let (function, entry) = session.lower_array_function(&request(name, settings), settings.residence)?;
            settled(function, settings, |function| self.split_array_function((function, entry), settings))
        })
    }

    /// The CPU function `name` as readable C, in which a `prange` is a plain loop.
    pub fn function_source(&self, name: &str, settings: &Settings) -> Result<String, Report> {
        self.with_function(name, settings, true, |mut function| {
            function.lowered.program.each_function_mut(prange::make_serial);
            let serial = self.split(function, settings)?.serial;
            Ok(plain_source(&[&serial], Backend::C))
        })
    }

    fn with_function<T>(
        &self,
        name: &str,
        settings: &Settings,
        on_cpu: bool,
        work: impl FnOnce(LoweredFunction) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Report> {
        self.run(|session| settled(session.lower_function(&request(name, settings), on_cpu)?, settings, work))
    }

    fn split(&self, function: LoweredFunction, settings: &Settings) -> Result<CpuFunction, Vec<Diagnostic>> {
        let (summary, mut lowered) = (summary(&function), function.lowered);
        let split = prange::split(&mut lowered.program, lowered.span)?;
        self.check_parts(lowered, Parts { split, written: &[], heap: None }, summary, settings)
    }

    pub(super) fn check_parts(
        &self,
        mut whole: Lowered,
        Parts { split: prange::Split { serial, loops, plan, verdicts }, written, heap }: Parts,
        summary: Summary,
        settings: &Settings,
    ) -> Result<CpuFunction, Vec<Diagnostic>> {
        let mut warnings = std::mem::take(&mut whole.warnings);
        warnings
            .extend(verdicts.iter().filter(|verdict| verdict.kernel.is_none()).filter_map(prange::Verdict::warning));
        let check = |kernel: Function, is_serial: bool| {
            let mut program = whole.program.clone();
            *program.kernel_mut() = kernel;
            verify_after("outline-pranges", &program);
            if is_serial {
                shared_updates::keep_marks(&mut program, &Default::default());
            }
            let (declared, warnings) =
                if is_serial { (&whole.params[..], warnings.clone()) } else { Default::default() };
            // The sanitiser knows only arrays that are parameters, and one work-item cannot race.
            let sanitised = settings.sanitised && !(is_serial && heap.is_some());
            let settings = Settings { single: false, sanitised, ..settings.clone() };
            let checked =
                Checked::new(Lowered { warnings, ..whole.of_part(program, declared) }, &settings, self.0.sources());
            checked.map(|checked| Checked { in_function: true, ..checked })
        };
        // As a group of one, the serial kernel is not worth vectors.
        let mut serial = Checked { whole_groups: true, apart: whole.apart.clone(), ..check(serial, true)? };
        serial.params.iter_mut().zip(written).for_each(|(param, &written)| param.written = written);
        let loops = loops.into_iter().map(|kernel| check(kernel, false).map(Arc::new)).collect::<Result<_, _>>()?;
        let sources = self.0.sources();
        let pranges = verdicts.iter().map(|verdict| describe(verdict, &sources)).collect();
        Ok(CpuFunction { summary, serial: Arc::new(serial), loops, plan, pranges, heap })
    }
}

/// A function that has been cut into kernels, which are yet to be checked.
pub(super) struct Parts<'a> {
    pub split: prange::Split,
    /// By parameter, whether it is an array that is written through the heap.
    pub written: &'a [bool],
    pub heap: Option<HeapPlan>,
}

fn settled<T>(mut function: LoweredFunction, settings: &Settings, work: impl FnOnce(LoweredFunction) -> T) -> T {
    deep(function.lowered.height, || {
        settle(&mut function.lowered, settings.single);
        if settings.single {
            let params = function.lowered.params.iter_mut().map(|param| &mut param.1);
            params.chain(&mut function.results).for_each(|ty| *ty = in_precision(*ty, settings));
        }
        work(function)
    })
}

impl Lowered {
    /// A kernel that has been cut out of this function. Its parameters are these, and then those that it has gained.
    pub(super) fn of_part(&self, program: Program, declared: &[(String, ParamType)]) -> Lowered {
        let kernel = program.kernel();
        let added = kernel.params[declared.len()..].iter().map(|param| match param.holder {
            Holder::Var(var) => (kernel.vars[var.0].name.to_string(), ParamType::Sized(kernel.vars[var.0].ty)),
            Holder::Array(array) => {
                let Array { name, dtype, shape, .. } = &kernel.arrays[array.0];
                (name.to_string(), ParamType::Array { dtype: *dtype, rank: shape.len() })
            }
        });
        let params = declared.iter().cloned().chain(added).collect();
        Lowered {
            span: self.span,
            ..Lowered::derived(program, self.sites.clone(), params, self.private_bytes, self.height)
        }
    }
}

impl Checked {
    /// Its file and line.
    pub fn place_of(&self, span: Span) -> String {
        place_of(span, &self.sources)
    }
}

fn place_of(span: Span, sources: &[Arc<Source>]) -> String {
    sources[span.file as usize].place_of(span)
}

fn describe(verdict: &prange::Verdict, sources: &[Arc<Source>]) -> Prange {
    let obstacle = verdict.obstruction.as_ref().zip(verdict.warning()).map(|((_, obstacle), warning)| {
        let (reason, help) = obstacle.words();
        Obstacle { reason, help, warning: warning.render_as_warning(sources) }
    });
    Prange { span: verdict.span, place: place_of(verdict.span, sources), kernel: verdict.kernel, obstacle }
}

pub(super) fn summary(function: &LoweredFunction) -> Summary {
    let program = &function.lowered.program;
    let (entry, own) = (program.kernel(), effects(program).swap_remove(program.entry.0));
    let is_written = |param: &Param| matches!(param.holder, Holder::Array(array) if own.writes[array.0]);
    Summary {
        results: function.results.clone(),
        returns_a_tuple: function.returns_a_tuple,
        structure: function.structure.clone(),
        has_effects: function.has_effects,
        writes: entry.params.iter().map(is_written).collect(),
        commutes: commutes(entry.clone()),
    }
}

fn commutes(mut function: Function) -> bool {
    use BinaryOp::*;
    unused::strip_trivia(&mut function);
    let ([Stmt { kind: StmtKind::Return(values), .. }], [a, b]) = (&function.body[..], &function.params[..]) else {
        return false;
    };
    let [Expr { kind: ExprKind::Binary(Add | Multiply | Min | Max | BitAnd | BitOr | BitXor, pair), .. }] = &values[..]
    else {
        return false;
    };
    let operands = pair.each_ref().map(|operand| operand.as_var().map(Holder::Var));
    [[a, b], [b, a]].iter().any(|order| operands == order.map(|param| Some(param.holder)))
}
