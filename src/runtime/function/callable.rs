//! One call of a CPU function: launches of its serial kernel, with a launch for each `prange` in between.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::buffers::Buffers;
use super::explanation;
use super::returns::Returned;
use crate::abi::function::{IN_ORDER, Input, Loop, MOST_SHARERS, Plan};
use crate::compile::{self, Checked, CpuFunction, MAX_WORK_ITEMS, Prange, Summary};
use crate::driver::cpu::interrupt;
use crate::error::{Error, Result, error};
use crate::limits;
use crate::options::{Backend, Checks};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::footprint::may_share;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::builder::Launch;
use crate::runtime::output;
use crate::runtime::scope::current::check_readable;
use crate::signature::{Declared, ParamType};
use crate::tuning;

/// Room for the frames of the runtime and the driver.
const STACK_MARGIN: usize = 1 << 20;
const STACK_NEEDED: usize = limits::RECURSION_BYTES + STACK_MARGIN;

/// A CPU function for one set of argument types.
pub struct Callable {
    /// The serial kernel's code, which has all of the function's parameters.
    pub whole: Arc<Checked>,
    serial: Kernel,
    loops: Vec<Kernel>,
    plan: Plan,
    pub summary: Summary,
    pranges: Vec<Prange>,
    /// By loop, whether it has been reported to have run in order.
    warned: Vec<AtomicBool>,
}

impl Callable {
    pub fn new(module: &Arc<compile::Module>, function: CpuFunction, params: &[Declared], checks: Checks) -> Callable {
        let serial = Kernel::of_checked(module.clone(), function.serial.clone(), params, checks);
        let loops = function.loops.into_iter().zip(&function.plan.loops).map(|(kernel, plan)| {
            let checks = if plan.speculates && checks == Checks::Off { Checks::Bounds } else { checks };
            Kernel::of_checked(module.clone(), kernel, &[], checks)
        });
        let (loops, warned) = loops.map(|kernel| (kernel, AtomicBool::new(false))).unzip();
        Callable {
            whole: function.serial,
            serial,
            loops,
            plan: function.plan,
            summary: function.summary,
            pranges: function.pranges,
            warned,
        }
    }

    /// Says what became of each `prange`, with its kernel as a large launch would compile it.
    pub fn explain(&self) -> Result<String> {
        let sources = self.loops.iter().map(|kernel| kernel.source_as_launched(Backend::C).map(Some));
        Ok(explanation::of_pranges(&self.pranges, &sources.collect::<Result<Vec<_>>>()?))
    }

    /// Calls it, and says what became of each `prange`, with its kernel as it was first launched.
    ///
    /// # Safety
    /// If it has no checks, the call would not fault.
    pub unsafe fn call_and_explain(&self, args: &[Arg]) -> Result<(Returned, String)> {
        let mut sources = vec![None; self.loops.len()];
        let note = |number: usize, launch: &Launch, args: &[Arg]| {
            if sources[number].is_none() {
                sources[number] = Some(launch.source(args)?).filter(|source| !source.is_empty());
            }
            Ok(())
        };
        // SAFETY: the caller's promise.
        let returned = unsafe { self.call(args, note) }?;
        Ok((returned, explanation::of_pranges(&self.pranges, &sources)))
    }

    /// `observe` is shown the launch of each loop, with that loop's number.
    ///
    /// # Safety
    /// If it has no checks, the call would not fault.
    pub unsafe fn call(
        &self,
        args: &[Arg],
        mut observe: impl FnMut(usize, &Launch, &[Arg]) -> Result<()>,
    ) -> Result<Returned> {
        check_readable()?;
        let device = &Device::list(Backend::C)?[0];
        let buffers = Buffers::new(&self.plan.buffers)?;
        let given = (0..self.serial.declared().len() - buffers.views.len())
            .map(|at| args.get(at).map_or_else(Arg::default, Arg::again));
        let args: Vec<_> = given.chain(buffers.views.iter().map(|&view| Arg::new(Value::Host(view)))).collect();
        // SAFETY: the caller's promise.
        let launch = |kernel: &Kernel, launch: Launch, args: &[Arg]| {
            if kernel.checks() == Checks::Off { unsafe { launch.launch_unchecked(args) } } else { launch.launch(args) }
        };

        let mut fell_back = None;
        let run = || loop {
            launch(&self.serial, self.serial.on(device).global_size(1).local_size(1), &args)?;
            // Only now is it known that the plain loop had no fault of its own.
            fell_back.take().into_iter().for_each(|number| self.warn_of_fallback(number));
            let Some(reached) = (buffers.int(self.plan.reached) as usize).checked_sub(1) else { return Ok(()) };
            let (kernel, Loop { bounds, inputs, has_outputs, in_order, speculates }) =
                (&self.loops[reached], &self.plan.loops[reached]);
            let turns = turns(bounds.map(|bound| buffers.int(bound)))?;
            let Partition { lanes, stretch, sharers } = Partition::of(turns, *in_order);
            let input = |input: &Input| match *input {
                Input::Argument(position) => args[position].again(),
                Input::Saved(word) => Arg::new(Value::Scalar(
                    buffers.get(word),
                    ParamType::Sized(buffers.views[word.buffer].layout.dtype),
                )),
                Input::Turns => turns.into(),
                Input::Stretch => stretch.into(),
            };
            let (inputs, on_cpu) = (Vec::from_iter(inputs.iter().map(input)), kernel.on(device));
            let sized =
                if *has_outputs { on_cpu.global_size(sharers).local_size(lanes) } else { on_cpu.global_size(turns) };
            let was_shared = !(*speculates && writes_an_overlap(kernel, &inputs)) && {
                observe(reached, &sized, &inputs)?;
                match launch(kernel, sized, &inputs) {
                    Err(Error::Fault(_)) if *speculates => false,
                    outcome => outcome.map(|()| true)?,
                }
            };
            buffers.set_int(self.plan.sharers, if was_shared { sharers as i64 } else { IN_ORDER });
            fell_back = (!was_shared).then_some(reached);
            interrupt::check()?;
        };
        stacker::maybe_grow(STACK_NEEDED, STACK_NEEDED + STACK_MARGIN, run).map(|()| {
            let values =
                self.plan.results.iter().map(|&word| buffers.get(word)).zip(self.summary.results.iter().copied());
            let structure = self.summary.structure.as_ref().filter(|structure| !structure.is_flat()).cloned();
            Returned { values: values.collect(), is_tuple: self.summary.returns_a_tuple, structure }
        })
    }

    fn warn_of_fallback(&self, number: usize) {
        if !self.warned[number].swap(true, Relaxed) {
            let prange = self.pranges.iter().find(|prange| prange.kernel == Some(number));
            prange.iter().flat_map(|prange| &prange.obstacle).for_each(|obstacle| output::warn(&obstacle.warning));
        }
    }
}

/// Whether an array that `kernel` writes may share memory with another of its arguments.
fn writes_an_overlap(kernel: &Kernel, args: &[Arg]) -> bool {
    let footprint = |arg: &Arg| match arg.value {
        Value::Host(view) => view.footprint(),
        Value::Device { storage, .. } => storage.footprint(),
        _ => None,
    };
    let (params, footprints) = (kernel.params(), Vec::from_iter(args.iter().map(footprint)));
    let share = |pair: [usize; 2]| may_share(pair.map(|at| &footprints[at]), pair.map(|at| args[at].value.layout()));
    let is_overlapped = |at: usize| (0..args.len()).any(|other| other != at && share([at, other]));
    (0..args.len()).any(|at| params[at].written && is_overlapped(at))
}

fn turns([start, stop, step]: [i128; 3]) -> Result<usize> {
    let turns = (stop - start + step - step.signum()).checked_div(step).unwrap_or(0).max(0);
    if turns > MAX_WORK_ITEMS.into() {
        return Err(error!(Value, "a `prange` of {turns} turns is past the limit of {MAX_WORK_ITEMS}"));
    }
    Ok(turns as usize)
}

/// How a loop with outputs is divided among work-items. It depends on the turns alone, so that floats add up alike
/// on any machine.
struct Partition {
    lanes: usize,
    stretch: usize,
    sharers: usize,
}

impl Partition {
    fn of(turns: usize, in_order: bool) -> Partition {
        /// Each is the lanes in a group, and the most work-items in all.
        const SCALAR: (usize, usize) = (1, 256);
        const NARROW: (usize, usize) = (32, 1024);
        const WIDE: (usize, usize) = (128, MOST_SHARERS);
        let (lanes, most_sharers) = match turns {
            _ if in_order => SCALAR,
            0..tuning::FEW_PRANGE_TURNS => SCALAR,
            tuning::FEW_PRANGE_TURNS..tuning::MANY_PRANGE_TURNS => NARROW,
            _ => WIDE,
        };
        let stretch = turns.div_ceil(most_sharers).max(1) * lanes;
        Partition { lanes, stretch, sharers: turns.div_ceil(stretch) * lanes }
    }
}
