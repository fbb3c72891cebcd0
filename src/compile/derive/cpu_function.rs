//! Functions that are called rather than launched: CPU functions, and those that the parallel algorithms apply.

use std::sync::Arc;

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
}

/// What became of one `prange`.
pub struct Prange {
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
        self.with_function(name, settings, true, |function| self.split(function, settings))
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
        self.run(|session| {
            let mut function = session.lower_function(&request(name, settings), on_cpu)?;
            deep(function.lowered.height, || {
                settle(&mut function.lowered, settings.single);
                if settings.single {
                    let params = function.lowered.params.iter_mut().map(|param| &mut param.1);
                    params.chain(&mut function.results).for_each(|ty| *ty = in_precision(*ty, settings));
                }
                work(function)
            })
        })
    }

    fn split(&self, function: LoweredFunction, settings: &Settings) -> Result<CpuFunction, Vec<Diagnostic>> {
        let summary = summary(&function);
        let Lowered { mut program, sites, params, apart, private_bytes, height, span, mut warnings, .. } =
            function.lowered;
        let prange::Split { serial, loops, plan, verdicts } = prange::split(&mut program, span)?;
        warnings
            .extend(verdicts.iter().filter(|verdict| verdict.kernel.is_none()).filter_map(prange::Verdict::warning));
        let check = |kernel: Function, declared: &[(String, ParamType)], is_serial: bool| {
            let added = kernel.params[declared.len()..].iter().map(|param| match param.holder {
                Holder::Var(var) => (kernel.vars[var.0].name.to_string(), ParamType::Sized(kernel.vars[var.0].ty)),
                Holder::Array(array) => {
                    let Array { name, dtype, shape, .. } = &kernel.arrays[array.0];
                    (name.to_string(), ParamType::Array { dtype: *dtype, rank: shape.len() })
                }
            });
            let params = declared.iter().cloned().chain(added).collect();
            let mut program = program.clone();
            *program.kernel_mut() = kernel;
            verify_after("outline-pranges", &program);
            if is_serial {
                shared_updates::keep_marks(&mut program, &Default::default());
            }
            let warnings = if is_serial { warnings.clone() } else { Vec::new() };
            let lowered =
                Lowered { span, warnings, ..Lowered::derived(program, sites.clone(), params, private_bytes, height) };
            let checked = Checked::new(lowered, &Settings { single: false, ..settings.clone() }, self.0.sources());
            checked.map(|checked| Checked { in_function: true, ..checked })
        };
        // As a group of one, the serial kernel is not worth vectors.
        let serial = Arc::new(Checked { whole_groups: true, apart, ..check(serial, &params, true)? });
        let loops =
            loops.into_iter().map(|kernel| check(kernel, &[], false).map(Arc::new)).collect::<Result<_, _>>()?;
        let sources = self.0.sources();
        let pranges = verdicts.iter().map(|verdict| describe(verdict, &sources)).collect();
        Ok(CpuFunction { summary, serial, loops, plan, pranges })
    }
}

fn describe(verdict: &prange::Verdict, sources: &[Arc<Source>]) -> Prange {
    let Span { file, start, .. } = verdict.span;
    let Source { name, text } = &*sources[file as usize];
    let line = 1 + text[..start as usize].matches('\n').count();
    let obstacle = verdict.obstruction.as_ref().zip(verdict.warning()).map(|((_, obstacle), warning)| {
        let (reason, help) = obstacle.words();
        Obstacle { reason, help, warning: warning.render_as_warning(sources) }
    });
    Prange { place: format!("{name}:{line}"), kernel: verdict.kernel, obstacle }
}

fn summary(function: &LoweredFunction) -> Summary {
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
