//! Chooses the code for a launch.
//!
//! Range analysis runs on the launch's own sizes and integer arguments, which removes most checks and lets most
//! arithmetic have 32 bits. Launches that lead to the same findings share a variant, and launches like a recent one
//! skip the analysis.

pub mod arrangement;
pub mod bounds;
mod gauge;
pub mod tactics;

use std::collections::VecDeque;
use std::sync::{Arc, MutexGuard, OnceLock};
use std::time::Instant;

use self::arrangement::{ArgFacts, Arrangement, LaunchFacts};
use self::tactics::{Change, Tactics};
use super::checked::Checked;
use super::pipeline::{Compilation, Dump};
use crate::abi::Artifact;
use crate::analysis::effects::effects;
use crate::analysis::magnitudes::steering_params;
use crate::analysis::ranges::{Bounds, checks_left};
use crate::fork::Forgetful;
use crate::ir::{Program, size};
use crate::limits::MAX_AXES;
use crate::options::Checks;
use crate::passes::checks::shared_updates;
use crate::stack::{Deep, deep};
use crate::target::Target;
use crate::tuning;

/// The variants of one kernel for one target, each with whatever the runtime built from it.
pub struct Variants<T> {
    kernel: Arc<Checked>,
    target: Target,
    checks: Checks,
    has_loops: bool,
    prepared: OnceLock<Deep<Program>>,
    steering_params: OnceLock<Vec<bool>>,
    /// Never held while anything is compiled.
    memory: Forgetful<Memory<T>>,
}

pub struct Variant<T> {
    pub artifact: Artifact,
    /// Variants with the same source share it.
    pub built: Arc<T>,
    pub doubts: Option<Doubts>,
}

/// The changes of tactics that might make a variant faster, and what it takes to make them.
pub struct Doubts {
    pub changes: Vec<Change>,
    pub arrangement: Arrangement,
    analysed: Deep<Program>,
}

#[derive(Default)]
struct Memory<T> {
    last: Option<Last<T>>,
    /// The latest first.
    recent: VecDeque<Remembered<T>>,
    /// By what range analysis found.
    variants: Vec<(Arrangement, Vec<u8>, Arc<Variant<T>>)>,
    /// For array code, arrangements and the most work that each is kept for.
    settled: Vec<(Arrangement, i64)>,
    misses: usize,
    /// Until then, analysing another launch would take much of the program's time, however large the launch looks.
    hurried_until: Option<Instant>,
    history: gauge::History,
}

/// The launch before, which the next is most often just like.
struct Last<T> {
    args: Vec<ArgFacts>,
    rest: LaunchFacts<'static>,
    variant: Arc<Variant<T>>,
}

impl<T> Last<T> {
    fn is(&self, facts: &LaunchFacts) -> bool {
        LaunchFacts { args: &self.args, ..self.rest } == *facts
    }
}

/// A variant, and launches for which it is known to be right.
struct Remembered<T> {
    arrangement: Arrangement,
    bounds: Bounds,
    /// Larger launches deserve code of their own.
    most_work: i64,
    variant: Arc<Variant<T>>,
}

impl<T: Default> Variants<T> {
    pub fn new(kernel: Arc<Checked>, target: Target, checks: Checks) -> Self {
        let memory = Forgetful::new(Memory::default());
        let has_loops = deep(kernel.program.levels, || effects(&kernel.program)[kernel.program.entry.0].loops);
        Variants {
            kernel,
            target,
            checks,
            has_loops,
            prepared: OnceLock::new(),
            steering_params: OnceLock::new(),
            memory,
        }
    }

    /// The best variant that is right for this launch. Allocates nothing when a launch like it came before.
    pub fn select(&self, facts: &LaunchFacts) -> Arc<Variant<T>> {
        if let Some(last) = self.memory().last.as_ref().filter(|last| last.is(facts)) {
            return last.variant.clone();
        }
        let variant = self.search(facts);
        let mut memory = self.memory();
        let mut args = memory.last.take().map(|last| last.args).unwrap_or_default();
        facts.args.clone_into(&mut args);
        memory.last = Some(Last { args, rest: LaunchFacts { args: &[], ..*facts }, variant: variant.clone() });
        variant
    }

    /// Another variant for the same launches as the one that has these doubts.
    pub fn with_tactics(&self, doubts: &Doubts, tactics: Tactics) -> Arc<Variant<T>> {
        let emit = || self.compilation().emit(doubts.analysed.clone(), doubts.arrangement, tactics, &mut Dump::off()).0;
        Arc::new(Variant { artifact: deep(self.kernel.program.levels, emit), built: Arc::default(), doubts: None })
    }

    fn search(&self, facts: &LaunchFacts) -> Arc<Variant<T>> {
        let (mut arrangement, size) = Arrangement::of(&self.kernel, self.target, facts);
        if self.kernel.addresses_the_heap() {
            return self.of_array_code(facts.args);
        }
        if gauge::is_worth_gauging(&self.kernel, self.target, facts, self.has_loops) {
            arrangement.magnitudes = gauge::gauge(facts, self.steering_params());
            self.memory().history.temper(&mut arrangement.magnitudes);
        }
        let work = self.work(facts.args, size);
        if self.kernel.array_code.is_some() {
            arrangement = self.settled(arrangement, work);
        }
        let is_right = |known: &&Remembered<T>| {
            known.arrangement == arrangement
                && work <= known.most_work
                && bounds::admits(&known.bounds, facts.args, size)
        };
        let known = self.memory().recent.iter().find(is_right).map(|known| known.variant.clone());
        known.unwrap_or_else(|| {
            deep(self.kernel.program.levels, || {
                self.analyse(arrangement, bounds::exact(&self.kernel, facts.args, size, arrangement), work)
            })
        })
    }

    /// A function that addresses the heap has at most two variants. A long one is first compiled for the shapes of its
    /// first call, which settle most of its tests. Calls that this does not suit all get the code for any shapes.
    fn of_array_code(&self, args: &[ArgFacts]) -> Arc<Variant<T>> {
        const SIZE: [i64; MAX_AXES] = [1; MAX_AXES];
        let (latest, misses) = {
            let memory = self.memory();
            if let Some(known) = memory.recent.iter().find(|known| bounds::admits(&known.bounds, args, SIZE)) {
                return known.variant.clone();
            }
            (memory.recent.front().map(|known| known.bounds.clone()), memory.recent.len())
        };
        let arrangement =
            Arrangement { disjoint: false, small: false, rounded: false, ..Arrangement::typical(true, [1; MAX_AXES]) };
        let exact = Bounds { settles_tests: true, ..bounds::exact(&self.kernel, args, SIZE, arrangement) };
        let general = Bounds { params: bounds::general(&self.kernel, arrangement).params, ..exact.clone() };
        deep(self.kernel.program.levels, || {
            let is_long = || size(&self.prepared().kernel().body) > tuning::MAX_GENERAL_HOST_NODES;
            let shared = |bounds: Bounds| Some((self.find(arrangement, &self.annotated(&bounds).0)?, bounds));
            let (variant, bounds) = match latest {
                None if is_long() => Some((self.variant_for(arrangement, self.annotated(&exact)), exact)),
                Some(latest) if misses < tuning::MAX_HOST_ANALYSES => {
                    shared(bounds::widened(&latest, &exact, &general)).or_else(|| shared(exact))
                }
                _ => None,
            }
            .unwrap_or_else(|| (self.variant_for(arrangement, self.annotated(&general)), general));
            self.remember(Remembered { arrangement, bounds, most_work: i64::MAX, variant })
        })
    }

    /// The arrangement of an earlier launch, if that differs only in what speed rests on and was about as large.
    fn settled(&self, arrangement: Arrangement, work: i64) -> Arrangement {
        let mut memory = self.memory();
        let suits = |(known, most): &&(Arrangement, i64)| work <= *most && known.serves(&arrangement);
        memory.settled.iter().find(suits).map(|known| known.0).unwrap_or_else(|| {
            memory.settled.push((arrangement, work.saturating_mul(tuning::SETTLED_GROWTH)));
            arrangement
        })
    }

    fn steering_params(&self) -> &[bool] {
        let find = || deep(self.kernel.program.levels, || steering_params(self.prepared().kernel()));
        self.steering_params.get_or_init(find)
    }

    /// Whether two bounds differ only in integers that neither bound a loop nor scale an index, such as a seed.
    fn differ_only_in_data(&self, a: &Bounds, b: &Bounds) -> bool {
        let is_data = |at: usize| self.kernel.params[at].ty.rank() == 0 && !self.steering_params()[at];
        a.global_size == b.global_size && (0..a.params.len()).all(|at| a.params[at] == b.params[at] || is_data(at))
    }

    fn memory(&self) -> MutexGuard<'_, Memory<T>> {
        self.memory.lock()
    }

    /// A guess at how long a launch runs: its work-items, each taking a turn of any loop for every element.
    fn work(&self, args: &[ArgFacts], size: [i64; MAX_AXES]) -> i64 {
        let turns = |arg: &ArgFacts| match *arg {
            ArgFacts::Int(value) => i64::try_from(value.unsigned_abs()).unwrap_or(i64::MAX),
            ArgFacts::Array { shape, .. } => shape.into_iter().fold(1, i64::max),
            ArgFacts::Other => 1,
        };
        let turns = args.iter().filter(|_| self.has_loops).map(turns).fold(1, i64::max);
        size.iter().product::<i64>().saturating_mul(turns)
    }

    fn compilation(&self) -> Compilation<'_> {
        Compilation { kernel: &self.kernel, target: self.target, checks: self.checks }
    }

    fn prepared(&self) -> &Program {
        self.prepared
            .get_or_init(|| Deep::new(self.compilation().prepare(&mut Dump::off()), self.kernel.program.levels))
    }

    fn annotated(&self, bounds: &Bounds) -> (Vec<u8>, Program) {
        self.compilation().analyse(self.prepared(), bounds, &mut Dump::off())
    }

    fn analyse(&self, arrangement: Arrangement, mut bounds: Bounds, work: i64) -> Arc<Variant<T>> {
        let (general, start) = (bounds::general(&self.kernel, arrangement), Instant::now());
        let (wider, may_settle, count, keeps_changing) = {
            let mut memory = self.memory();
            memory.misses += 1;
            let is_brief = work <= tuning::BRIEF_LAUNCH || memory.hurried_until.is_some_and(|end| start < end);
            let latest = memory.recent.iter().find(|known| known.arrangement == arrangement);
            let count = memory.variants.iter().filter(|known| known.0 == arrangement).count();
            (
                latest.map(|latest| bounds::widened(&latest.bounds, &bounds, &general)),
                memory.misses > tuning::MAX_ANALYSES && is_brief,
                count,
                memory.recent.iter().filter(|known| known.arrangement == arrangement).count() >= tuning::EXACT_VALUES,
            )
        };

        let ((mut found, mut program), mut most_work) = (self.annotated(&bounds), i64::MAX);
        // What changes from launch to launch, such as a time step's number, rarely matters.
        if let Some(wider) = wider {
            let (found_wider, program_wider) = self.annotated(&wider);
            if found_wider == found {
                bounds = wider;
            } else if self.kernel.array_code.is_some()
                || keeps_changing
                    && self.differ_only_in_data(&bounds, &wider)
                    && checks_left(&program_wider) <= checks_left(&program)
            {
                (found, program, bounds) = (found_wider, program_wider, wider);
            } else if may_settle {
                (found, program, bounds) = (found_wider, program_wider, wider);
                most_work = work.saturating_mul(2).max(tuning::BRIEF_LAUNCH);
            }
        }
        if count >= tuning::MAX_VARIANTS && self.find(arrangement, &found).is_none() {
            (found, program) = self.annotated(&general);
        }
        self.memory().hurried_until = Some(Instant::now() + start.elapsed() * tuning::BRIEF_PAUSE);
        let variant = self.variant_for(arrangement, (found, program));
        self.remember(Remembered { arrangement, bounds, most_work, variant })
    }

    fn find(&self, arrangement: Arrangement, found: &[u8]) -> Option<Arc<Variant<T>>> {
        let memory = self.memory();
        memory
            .variants
            .iter()
            .find(|known| (known.0, &known.1[..]) == (arrangement, found))
            .map(|known| known.2.clone())
    }

    /// The variant that has these findings. If there is none, it is made of the program.
    fn variant_for(&self, arrangement: Arrangement, (found, program): (Vec<u8>, Program)) -> Arc<Variant<T>> {
        self.find(arrangement, &found).unwrap_or_else(|| {
            let analysed =
                arrangement.magnitudes.are_known().then(|| Deep::new(program.clone(), self.kernel.program.levels));
            let (artifact, changes) =
                self.compilation().emit(program, arrangement, Tactics::default(), &mut Dump::off());
            let doubts =
                analysed.filter(|_| !changes.is_empty()).map(|analysed| Doubts { changes, arrangement, analysed });
            let mut memory = self.memory();
            let is_same = |known: &Artifact| known.source == artifact.source && known.abi == artifact.abi;
            let built =
                memory.variants.iter().find(|known| is_same(&known.2.artifact)).map(|known| known.2.built.clone());
            let variant = Arc::new(Variant { artifact, built: built.unwrap_or_default(), doubts });
            memory.variants.push((arrangement, found, variant.clone()));
            variant
        })
    }

    fn remember(&self, known: Remembered<T>) -> Arc<Variant<T>> {
        let (mut memory, variant) = (self.memory(), known.variant.clone());
        memory.recent.truncate(tuning::REMEMBERED_LAUNCHES - 1);
        memory.recent.push_front(known);
        variant
    }
}

impl Compilation<'_> {
    /// The code for a large launch on contiguous, disjoint arrays whose sizes are not known: `--as-launched`.
    pub fn of_typical_launch(self, local_size: [u32; MAX_AXES], dump: &mut Dump) -> Artifact {
        let arrangement = Arrangement::typical(self.kernel.whole_groups, local_size);
        deep(self.kernel.program.levels, || {
            let mut program = self.analyse(&self.prepare(dump), &bounds::general(self.kernel, arrangement), dump).1;
            shared_updates::keep_marks(&mut program, &self.kernel.shared_updates(true));
            self.emit(program, arrangement, Tactics::default(), dump).0
        })
    }

    /// The code that this launch would get, if it were the kernel's first.
    pub fn of_launch(self, facts: &LaunchFacts, dump: &mut Dump) -> Artifact {
        let (mut arrangement, size) = Arrangement::of(self.kernel, self.target, facts);
        deep(self.kernel.program.levels, || {
            let (bounds, prepared) = (bounds::exact(self.kernel, facts.args, size, arrangement), self.prepare(dump));
            if gauge::is_worth_gauging(self.kernel, self.target, facts, effects(&prepared)[prepared.entry.0].loops) {
                arrangement.magnitudes = gauge::gauge(facts, &steering_params(prepared.kernel()));
            }
            self.emit(self.analyse(&prepared, &bounds, dump).1, arrangement, Tactics::default(), dump).0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::{Module, Settings, SourceFile};
    use crate::target::{Compiler, Machine};

    fn variants(name: &str, target: Target) -> Variants<()> {
        let file = SourceFile { name: "jobs.py".into(), bytes: include_bytes!("../../../benches/jobs.py").into() };
        let kernel = Module::parse(file, None).unwrap().check(name, &Settings::default()).unwrap();
        Variants::new(Arc::new(kernel), target, Checks::Bounds)
    }

    fn matrix(rows: i64, columns: i64) -> ArgFacts {
        ArgFacts::array(&[rows, columns], &[columns, 1])
    }

    fn vector(length: i64) -> ArgFacts {
        ArgFacts::array(&[length], &[1])
    }

    fn source(variants: &Variants<()>, args: &[ArgFacts], [x, y]: [i64; 2], disjoint: bool) -> String {
        let facts = LaunchFacts {
            args,
            requested_size: [x, y, 1],
            local_size: [16, 16, 1],
            disjoint,
            aliases_across_types: false,
        };
        variants.select(&facts).artifact.source.clone()
    }

    #[test]
    fn a_launch_that_is_in_bounds_has_no_checks_and_one_that_is_not_keeps_them() {
        for target in [Target::cuda(), Target::opencl(Machine::Gpu, Compiler::Other, true)] {
            for (name, count) in [("stencil", 2), ("matmul", 3), ("matmul_tiled", 3)] {
                let (variants, mut args) = (variants(name, target), vec![matrix(512, 512); count]);
                assert!(!source(&variants, &args, [512, 512], true).contains("pk_fault"), "{name}");
                args[0] = matrix(512, 510);
                assert!(source(&variants, &args, [512, 512], true).contains("pk_fault"), "{name}");
            }
        }
    }

    #[test]
    fn no_run_of_launches_lets_one_out_of_bounds_go_unchecked() {
        let variants = variants("saxpy", Target::cuda());
        for turn in 0..300 {
            let (size, is_short) = (10 + turn * 7 % 90, turn % 3 == 0);
            let args = [vector(size), vector(size - i64::from(is_short)), vector(size + turn), ArgFacts::Other];
            assert!(source(&variants, &args, [size, 1], true).contains("pk_fault") || !is_short, "turn {turn}");
        }
        assert!(variants.memory().variants.len() <= tuning::MAX_VARIANTS + 1);
    }

    #[test]
    fn a_seed_that_keeps_changing_is_soon_not_analysed() {
        let text = "import pykern as pk\ndef draw(x: Array[f32], seed: int):\n    \
                    x[global_id(0)] = pk.Random(seed, global_id(0)).random(dtype=f32)";
        let file = SourceFile { name: "draw.py".into(), bytes: text.into() };
        let kernel = Module::parse(file, None).unwrap().check("draw", &Settings::default()).unwrap();
        let variants = Variants::new(Arc::new(kernel), Target::cuda(), Checks::Bounds);
        for seed in 1..50 {
            source(&variants, &[vector(1 << 20), ArgFacts::Int(seed * 1_000_003)], [1 << 20, 1], true);
        }
        assert!(variants.memory().misses <= tuning::EXACT_VALUES + 1);
    }

    #[test]
    fn a_row_number_that_keeps_changing_is_soon_not_analysed() {
        let text = "def row(best: Array[f32], x: Array[f32], j: int):\n    \
                    for i in range(global_id(0), len(best), global_size(0)):\n        \
                    best[i] = min(best[i], x[i] * x[j])";
        let file = SourceFile { name: "row.py".into(), bytes: text.into() };
        let kernel = Module::parse(file, None).unwrap().check("row", &Settings::default()).unwrap();
        let variants = Variants::new(Arc::new(kernel), Target::cuda(), Checks::Bounds);
        let of_row = |j| source(&variants, &[vector(1000), vector(1000), ArgFacts::Int(j)], [1000, 1], true);
        (0..1000).for_each(|j| _ = of_row(j));
        assert!(variants.memory().misses < 2 * tuning::MAX_ANALYSES);
        assert!(of_row(1000).contains("pk_fault"));
    }

    #[test]
    fn overlapping_arguments_are_not_restrict_and_huge_ones_have_64_bit_ids() {
        let variants = variants("saxpy", Target::cuda());
        let of = |size, disjoint| {
            source(&variants, &[vector(size), vector(size), vector(size), ArgFacts::Other], [size, 1], disjoint)
        };
        assert!(of(100, true).contains("__restrict__") && !of(100, false).contains("__restrict__"));
        assert!(of(100, true).contains("    int global_id_0_") && of(1 << 32, true).contains("long long global_id_0_"));
    }
}
