//! The named lists of passes, and what runs them.
//!
//! | File | Lists | When they run |
//! |---|---|---|
//! | `settle` | `SETTLE` | Once for a kernel |
//! | `prepare` | `PREPARE`, and `ANALYSE` | Once for a target, and for each new kind of launch |
//! | `launched` | `SPECIALISE` and `FINISH` | For each variant, around its machine's list |
//! | `cpu`, `device` | `CPU`; `GPU` and `CPU_RUNTIME` | For each variant |
//! | `plain` | `PLAIN` | For source that people read |

mod cpu;
mod device;
mod launched;
mod plain;
mod premises;
mod prepare;
mod settle;
#[cfg(all(test, debug_assertions))]
mod tests;

pub use plain::{listing, plain_source};
pub use prepare::Compilation;
pub use settle::settle;

use crate::ir::verify::verify;
use crate::ir::{Function, Invariant, Program};

/// One step of a list. A `Job` has what the list's passes need to know, and what they decide for later ones.
struct Pass<Job> {
    name: &'static str,
    action: Action<Job>,
    condition: fn(&Job) -> bool,
    invariant: Option<Invariant>,
}

enum Action<Job> {
    EachFunction(fn(&mut Function)),
    Kernel(fn(&mut Function)),
    Program(fn(&mut Job, &mut Program)),
    Decision(fn(&mut Job, &Program)),
}

const fn each_function<Job>(name: &'static str, run: fn(&mut Function)) -> Pass<Job> {
    Pass::new(name, Action::EachFunction(run))
}

const fn on_kernel<Job>(name: &'static str, run: fn(&mut Function)) -> Pass<Job> {
    Pass::new(name, Action::Kernel(run))
}

const fn on_program<Job>(name: &'static str, run: fn(&mut Job, &mut Program)) -> Pass<Job> {
    Pass::new(name, Action::Program(run))
}

/// A step that changes only the job.
const fn decision<Job>(name: &'static str, run: fn(&mut Job, &Program)) -> Pass<Job> {
    Pass::new(name, Action::Decision(run))
}

impl<Job> Pass<Job> {
    const fn new(name: &'static str, action: Action<Job>) -> Pass<Job> {
        Pass { name, action, condition: |_| true, invariant: None }
    }

    const fn when(self, condition: fn(&Job) -> bool) -> Pass<Job> {
        Pass { condition, ..self }
    }

    /// The verifier holds this pass, and every later one, to the invariant.
    const fn establishes(self, invariant: Invariant) -> Pass<Job> {
        Pass { invariant: Some(invariant), ..self }
    }
}

fn run<Job>(passes: &[Pass<Job>], job: &mut Job, program: &mut Program, dump: &mut Dump) {
    for pass in passes {
        if !(pass.condition)(job) {
            continue;
        }
        match pass.action {
            Action::EachFunction(run) => program.each_function_mut(run),
            Action::Kernel(run) => run(program.kernel_mut()),
            Action::Program(run) => run(job, program),
            Action::Decision(run) => {
                run(job, program);
                continue;
            }
        }
        pass.invariant.into_iter().for_each(|invariant| program.stage.add(invariant));
        verify_after(pass.name, program);
        dump.record(pass.name, program);
    }
}

/// In a debug build, and so in every test, panics if the pass has left the program ill formed.
pub fn verify_after(pass: &str, program: &Program) {
    if cfg!(debug_assertions)
        && let Err(problem) = verify(program)
    {
        panic!("the pass `{pass}` broke the IR: {problem}");
    }
}

/// The text of a program after each pass, if that is wanted.
pub struct Dump(Option<Vec<(&'static str, String)>>);

impl Dump {
    pub fn on() -> Dump {
        Dump(Some(Vec::new()))
    }

    pub fn off() -> Dump {
        Dump(None)
    }

    fn record(&mut self, pass: &'static str, program: &Program) {
        if let Some(texts) = &mut self.0 {
            texts.push((pass, program.to_string()));
        }
    }

    /// Each pass that ran, with the program that it left.
    pub fn passes(&self) -> &[(&'static str, String)] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl std::fmt::Display for Dump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut before = None;
        self.passes().iter().try_for_each(|(pass, text)| match before.replace(text) == Some(text) {
            true => writeln!(f, "--- {pass}: no change"),
            false => write!(f, "--- {pass}\n{text}"),
        })
    }
}
