//! One call of a CPU function: launches of its serial kernel, with a launch for each `prange` in between.

use std::sync::Arc;

use super::buffers::Buffers;
use super::returns::Returned;
use crate::abi::function::{Input, Loop, MOST_SHARERS, Plan};
use crate::compile::{self, CpuFunction, MAX_WORK_ITEMS, Summary};
use crate::driver::cpu::interrupt;
use crate::error::{Result, error};
use crate::limits;
use crate::options::{Backend, Checks};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::builder::Launch;
use crate::runtime::scope::current::check_readable;
use crate::signature::{Declared, ParamType};
use crate::tuning;

/// Room for the frames of the runtime and the driver.
const STACK_MARGIN: usize = 1 << 20;
const STACK_NEEDED: usize = limits::RECURSION_BYTES + STACK_MARGIN;

/// A CPU function for one set of argument types.
pub struct Callable {
    serial: Kernel,
    loops: Vec<Kernel>,
    plan: Plan,
    summary: Summary,
}

impl Callable {
    pub fn new(module: &Arc<compile::Module>, function: CpuFunction, params: &[Declared], checks: Checks) -> Callable {
        let serial = Kernel::of_checked(module.clone(), function.serial, params, checks);
        let loops = function.loops.into_iter().map(|kernel| Kernel::of_checked(module.clone(), kernel, &[], checks));
        Callable { serial, loops: loops.collect(), plan: function.plan, summary: function.summary }
    }

    /// # Safety
    /// If it is `unchecked`, the call would not fault.
    pub unsafe fn call(&self, args: &[Arg], unchecked: bool) -> Result<Returned> {
        check_readable()?;
        let device = &Device::list(Backend::C)?[0];
        let buffers = Buffers::new(&self.plan.buffers)?;
        let given = (0..self.serial.declared().len() - buffers.views.len())
            .map(|at| args.get(at).map_or_else(Arg::default, Arg::again));
        let args: Vec<_> = given.chain(buffers.views.iter().map(|&view| Arg::new(Value::Host(view)))).collect();
        // SAFETY: the caller's promise.
        let launch = |launch: Launch, args: &[Arg]| {
            if unchecked { unsafe { launch.launch_unchecked(args) } } else { launch.launch(args) }
        };

        let run = || loop {
            launch(self.serial.on(device).global_size(1).local_size(1), &args)?;
            let Some(reached) = (buffers.int(self.plan.reached) as usize).checked_sub(1) else { return Ok(()) };
            let (kernel, Loop { bounds, inputs, has_outputs, in_order }) =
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
            let sized =
                if *has_outputs { kernel.global_size(sharers).local_size(lanes) } else { kernel.global_size(turns) };
            launch(sized.on(device), &inputs.iter().map(input).collect::<Vec<_>>())?;
            buffers.set_int(self.plan.sharers, sharers as i64);
            interrupt::check()?;
        };
        stacker::maybe_grow(STACK_NEEDED, STACK_NEEDED + STACK_MARGIN, run).map(|()| {
            let values =
                self.plan.results.iter().map(|&word| buffers.get(word)).zip(self.summary.results.iter().copied());
            Returned { values: values.collect(), is_tuple: self.summary.returns_a_tuple }
        })
    }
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
