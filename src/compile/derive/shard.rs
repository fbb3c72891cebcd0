//! A kernel for one device's shard of a launch over distributed arrays, and the words for its faults.

pub use crate::analysis::array_uses::ArrayUse;
use crate::analysis::array_uses::array_uses;
use crate::compile::checked::Checked;
use crate::compile::pipeline::verify_after;
use crate::compile::{Report, Settings};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::fault::Fault;
use crate::front::{Lowered, instantiate};
use crate::ir::*;
use crate::limits::{self, MAX_AXES};
use crate::passes::barriers::regions;
use crate::passes::checks::shared_updates;
pub use crate::passes::derive::shard::Placement;
use crate::passes::derive::shard::{self, At, Needed, WindowPlacement};
use crate::passes::simplify::inline;
use crate::signature::ParamType;
use crate::stack::{Deep, deep};

/// Evenly spaced ids or indices, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The least of them.
    pub first: i64,
    /// How many there are.
    pub count: i64,
    /// At least 1.
    pub step: i64,
}

/// What an argument holds of one axis of an array.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The whole array's.
    pub extent: i64,
    /// With a step of 1, it may reach past either end, and then goes on from the other.
    pub held: Run,
    /// Some of those that are held, all within the extent.
    pub writable: Run,
}

/// Some of a launch's work-items, and the parts of its arrays that they can reach.
#[derive(Clone, Debug)]
pub struct Shard {
    /// The whole launch's.
    pub size: [i64; MAX_AXES],
    /// In a kernel that runs whole groups, these start a group and have a step of 1.
    pub ids: [Run; MAX_AXES],
    /// By parameter and axis. What is not an array has none.
    pub windows: Vec<Vec<Window>>,
}

/// A kernel with every helper written out, so that each access is its own.
pub struct Inlined {
    program: Deep<Program>,
    pub uses: Vec<ArrayUse>,
}

impl Checked {
    pub fn inlined(&self) -> Result<Inlined, Report> {
        deep(self.program.levels, || {
            if inline::growth(&self.program, |_| true) > limits::BARRIER_EXPANSION {
                return Err(Report(format!(
                    "error: a launch over distributed arrays writes out the helpers of kernel `{}`, which would pass \
                     the limit of {} operations\n  = help: call them from a loop",
                    self.name,
                    limits::BARRIER_EXPANSION
                )));
            }
            let mut program = self.program.clone();
            // Whether an array accumulates decides how it may be distributed. What depends on sizes waits for the launch.
            shared_updates::keep_marks(&mut program, &self.shared_updates(false));
            shared_updates::protect(&mut program, &self.shared_updates(true), true, instantiate);
            inline::inline(&mut program, |_| true);
            regions::gather_jumps(program.kernel_mut());
            if let Some(array) = passed_on(program.kernel()) {
                return Err(Report(format!(
                    "error: kernel `{}` passes `{array}` to an extern, which cannot take a distributed array",
                    self.name
                )));
            }
            Ok(Inlined { uses: array_uses(program.kernel()), program: Deep::new(program, self.program.levels) })
        })
    }

    /// The kernel for a shard, and the values of the parameters that it has gained. Its code depends on the placement alone.
    pub fn for_shard(&self, inlined: &Inlined, shard: Shard) -> Result<(Checked, Placement, Vec<i64>), Report> {
        deep(self.program.levels, || {
            let (mut program, mut sites, placement) = (inlined.program.clone(), self.sites.clone(), shard.placement());
            let needed = shard::confine(program.kernel_mut(), &mut sites, &placement, self.whole_groups);
            verify_after("confine-to-shard", &program);
            if program.kernel().params.len() > limits::PARAMETERS {
                return Err(Report(format!(
                    "error: with the places of its distributed arrays, kernel `{}` would pass the limit of {} parameters",
                    self.name,
                    limits::PARAMETERS
                )));
            }
            // No argument can be passed by such a name.
            let added = (0..needed.len()).map(|at| (format!("<place {at}>"), ParamType::Python(DType::I64)));
            let params = self.params.iter().map(|param| (param.name.clone(), param.ty)).chain(added).collect();
            let lowered = Lowered::derived(program, sites, params, self.private_bytes, self.program.levels * TALLER);
            let checked = Checked::new(lowered, &Settings { fp: self.fp, ..Settings::default() }, self.sources.clone())
                .map_err(|errors| Report::new(&errors, &self.sources))?;
            let values = needed.into_iter().map(|needed| shard.value(needed)).collect();
            let Checked { axes, whole_groups, sanitised, .. } = *self;
            Ok((Checked { axes, whole_groups, sanitised, shard: Some(shard), ..checked }, placement, values))
        })
    }

    /// If this runs a shard: its fault with the ids and indices of the whole launch, and that launch's size.
    pub(crate) fn in_the_whole(&self, fault: &Fault) -> Option<(Fault, [i64; MAX_AXES])> {
        let (shard, mut fault) = (self.shard.as_ref()?, fault.clone());
        let whole = |id: &mut [i64; MAX_AXES]| *id = std::array::from_fn(|axis| shard.ids[axis].at(id[axis]));
        whole(&mut fault.record.global_id);
        if let Some(hazard) = &mut fault.hazard {
            [&mut hazard.access].into_iter().chain(&mut hazard.earlier).for_each(|access| whole(&mut access.global_id));
            for element in &mut hazard.elements {
                let mut params = self.program.kernel().params.iter().zip(&shard.windows);
                let own = params.find(|(param, _)| param.holder == Holder::Array(ArrayId(element.array)));
                for (index, window) in element.index.iter_mut().zip(own.into_iter().flat_map(|own| own.1)) {
                    *index = window.held.at(*index).rem_euclid(window.extent.max(1));
                }
            }
        }
        Some((fault, shard.size))
    }

    /// `position` is as [`shard::confine`] says.
    pub(crate) fn outside_window(&self, span: Span, (param, axis): At, writes: bool, position: i64) -> Diagnostic {
        let windows = &self.shard.as_ref().expect("only a shard has windows").windows[param];
        let (name, Window { extent, held, writable }) = (&self.params[param].name, windows[axis]);
        let run = if writes { writable } else { held };
        let index = if run.step > 1 && position < 0 { !position } else { run.at(position).rem_euclid(extent.max(1)) };
        let along = if windows.len() > 1 { format!("axis {axis} of ") } else { String::new() };
        let slices = |run: fn(&Window) -> Run| windows.iter().map(|window| run(window).slice()).collect::<Vec<_>>();
        if writes {
            let message = format!("index {index} of {along}`{name}` is written, but is outside this work-item's chunk");
            return Diagnostic::new(span, message)
                .note(format!("the work-item may write `{name}[{}]`, and no halo", slices(|window| window.writable).join(", ")))
                .help("write each element from the work-item that has its index, or accumulate atomically into a replicated array");
        }
        let message =
            format!("index {index} of {along}`{name}` is read, but is outside this work-item's chunk and its halo");
        Diagnostic::new(span, message)
            .note(format!("they hold `{name}[{}]`", slices(|window| window.held).join(", ")))
            .help(format!("give `{name}` a wider or a `periodic` halo, or replicate it"))
    }
}

/// The two levels of an element and its index become at most eight.
const TALLER: usize = 4;

impl Run {
    fn at(self, position: i64) -> i64 {
        self.first.wrapping_add(position.wrapping_mul(self.step))
    }

    fn step_unless_all(self, extent: i64) -> Option<i64> {
        (self != Run { first: 0, count: extent, step: 1 }).then_some(self.step)
    }

    fn slice(self) -> String {
        let step = if self.step == 1 { String::new() } else { format!(":{}", self.step) };
        format!("{}:{}{step}", self.first, self.at(self.count - 1) + 1)
    }
}

impl Shard {
    /// Whether no step is below 1, and no number is so large that arithmetic on it could overflow.
    pub fn is_sound(&self) -> bool {
        let windows = || self.windows.iter().flatten();
        let fits = |value: i128| value.abs() <= 2 * i128::from(limits::ELEMENTS);
        let mut runs = self.ids.into_iter().chain(windows().flat_map(|window| [window.held, window.writable]));
        runs.all(|run| {
            run.step >= 1 && fits(run.first.into()) && fits(i128::from(run.count.max(1)) * i128::from(run.step))
        }) && windows().all(|window| window.extent >= 0 && fits(window.extent.into()))
    }

    fn placement(&self) -> Placement {
        let placement = |&Window { extent, held, writable }: &Window| WindowPlacement {
            held_step: held.step_unless_all(extent),
            wraps: held.count > 0 && (held.first < 0 || held.at(held.count - 1) >= extent),
            writable_step: writable.step_unless_all(extent),
        };
        Placement {
            id_steps: std::array::from_fn(|axis| self.ids[axis].step_unless_all(self.size[axis])),
            windows: self.windows.iter().map(|windows| windows.iter().map(placement).collect()).collect(),
        }
    }

    fn value(&self, needed: Needed) -> i64 {
        let window = |(param, axis): At| self.windows[param][axis];
        match needed {
            Needed::FirstId(axis) => self.ids[axis].first,
            Needed::WholeSize(axis) => self.size[axis],
            Needed::WholeExtent(at) => window(at).extent,
            Needed::FirstHeld(at) => window(at).held.first.rem_euclid(window(at).extent.max(1)),
            Needed::FirstWritable(at) => window(at).writable.first,
            Needed::WritableCount(at) => window(at).writable.count,
            Needed::WritableOffset(at) => (window(at).writable.first - window(at).held.first) / window(at).held.step,
        }
    }
}

/// An argument that goes to one of the helpers that are left, which have no body to write out.
fn passed_on(kernel: &Function) -> Option<&Name> {
    let mut found = None;
    kernel.each_call(&mut |_, args| {
        let mut arrays = args.iter().filter_map(Arg::place).map(|place| &kernel.arrays[place.array.0]);
        found = found.or(arrays.find(|array| array.space == Space::Global));
    });
    found.map(|array| &array.name)
}
