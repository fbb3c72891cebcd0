//! The passes that ready a kernel for a target, and those that find what a launch proves of it.

use super::{Dump, Pass, each_function, on_program, run};
use crate::analysis::ranges::{self, Bounds, FloatRules};
use crate::compile::checked::{Checked, inline_for_launch};
use crate::ir::Program;
use crate::limits::MAX_AXES;
use crate::options::{Checks, Fp};
use crate::passes::checks::{omit, shared_updates};
use crate::passes::cpu::interior;
use crate::passes::loops::picks;
use crate::passes::simplify::{copies, float_choices, fma, numbering, scalarise, scopes, unused};
use crate::target::Target;

/// A kernel on its way to one target.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub kernel: &'a Checked,
    pub target: Target,
    pub checks: Checks,
}

impl<'a> Compilation<'a> {
    const PREPARE: &'a [Pass<Self>] = &[
        on_program::<Self>("narrow-rounded-floats", |_, program| float_choices::narrow_all(program))
            .when(|job| !job.target.is_c()),
        each_function("fuse-multiply-adds", fma::fuse_in_users_code).when(Self::fuses),
        on_program("inline", |_, program| inline_for_launch(program)),
        each_function("strip-trivia", unused::strip_trivia),
        each_function::<Self>("drop-checks", omit::drop_checks).when(|job| job.checks == Checks::Off),
        each_function("unroll-picks", picks::unroll_picks),
        each_function("scalarise-arrays", scalarise::promote_arrays),
        each_function("flatten-scopes", scopes::flatten_scopes),
        each_function("number-values", numbering::number_values),
        each_function("drop-unused", unused::drop_unused),
        each_function("coalesce-copies", copies::coalesce),
    ];

    fn fuses(&self) -> bool {
        self.kernel.fp.fuses() && self.target.capabilities.fma
    }

    /// The kernel after the passes that do not depend on the launch.
    pub fn prepare(mut self, dump: &mut Dump) -> Program {
        let mut program = self.kernel.program.clone();
        dump.record("front-end", &program);
        run(Self::PREPARE, &mut self, &mut program, dump);
        program
    }

    /// The program with what these bounds prove of it, and a fingerprint of that. Equal ones give equal code.
    pub fn analyse(self, prepared: &Program, bounds: &Bounds, dump: &mut Dump) -> (Vec<u8>, Program) {
        let mut program = prepared.clone();
        // The sanitiser takes nothing on trust.
        if self.kernel.sanitised {
            return (Vec::new(), program);
        }
        let has_gangs = self.target.is_c() && !self.kernel.whole_groups;
        // A device's compiler may take liberties that the C compiler's flags rule out.
        let floats = match (self.target.is_c(), self.kernel.fp == Fp::Fast) {
            (true, false) => FloatRules::Computed,
            (false, true) => FloatRules::Unknown,
            _ => FloatRules::Compared,
        };
        let bounds = &Bounds { floats, ..bounds.clone() };
        let mut job = Analysis { prepared, bounds, has_gangs, margins: [0; MAX_AXES] };
        run(Analysis::ANALYSE, &mut job, &mut program, dump);
        ([ranges::fingerprint(&program), job.margins.into()].concat(), program)
    }
}

struct Analysis<'a> {
    prepared: &'a Program,
    bounds: &'a Bounds,
    has_gangs: bool,
    /// Of the interior, if it has a body of its own.
    margins: [u8; MAX_AXES],
}

impl<'a> Analysis<'a> {
    const ANALYSE: &'a [Pass<Self>] = &[
        on_program("find-ranges", |job, program| ranges::annotate(program, job.bounds)),
        on_program("version-interior", Self::version_interior).when(|job| job.has_gangs),
    ];

    fn version_interior(&mut self, program: &mut Program) {
        // Which updates are shared is a finding about the whole launch.
        let shared = shared_updates::marked_sites(program);
        self.margins = interior::add(program, self.prepared, self.bounds);
        shared_updates::keep_marks(program, &shared);
    }
}
