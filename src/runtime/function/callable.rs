//! One call of a CPU function: launches of its serial kernel, with a launch for each `prange` in between.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::arguments::{far_device, footprint};
use super::buffers::Buffers;
use super::explanation;
use super::heap::{Elements, HeapView};
use super::prebuild::prebuild;
use super::rehearsal::rehearse;
use super::repeat::RepeatedCall;
use super::returns::{Part, Returned};
use super::server::{Server, Sorter};
use crate::abi::function::{IN_ORDER, Input, Loop, MOST_SHARERS, Plan};
use crate::compile::{self, Checked, CpuFunction, HeapPlan, MAX_WORK_ITEMS, Prange, Summary};
use crate::driver::cpu::interrupt;
use crate::error::{Error, Result, error};
use crate::options::{Backend, Checks};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::footprint::may_share;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::builder::Launch;
use crate::runtime::output;
use crate::runtime::scope::current::check_readable;
use crate::signature::{Declared, ParamType};
use crate::stack::with_room_to_recurse;
use crate::tuning;

/// What is shown the launch of each loop, with that loop's number.
pub trait Observer: FnMut(usize, &Launch, &[Arg]) -> Result<()> {}

impl<T: FnMut(usize, &Launch, &[Arg]) -> Result<()>> Observer for T {}

/// A CPU function for one set of argument types.
pub struct Callable {
    /// The serial kernel's code, which has all of the function's parameters.
    pub whole: Arc<Checked>,
    serial: Kernel,
    loops: Vec<Kernel>,
    plan: Plan,
    /// If it has array code, what serves that, and the kernels that it launches.
    pub heap: Option<(HeapPlan, Vec<Kernel>)>,
    pub summary: Summary,
    pranges: Vec<Prange>,
    /// By loop, whether it has been reported to have run in order.
    warned: Vec<AtomicBool>,
    /// A call with arrays of this many elements is rehearsed.
    unrehearsed: AtomicUsize,
}

impl Callable {
    pub fn new(module: &Arc<compile::Module>, function: CpuFunction, params: &[Declared], checks: Checks) -> Callable {
        let unwatched = if checks == Checks::Full && function.heap.is_some() { Checks::Bounds } else { checks };
        let serial = Kernel::of_checked(module.clone(), function.serial.clone(), params, unwatched);
        let heap = function.heap.map(|plan| {
            let kernels = plan
                .kernels
                .iter()
                .map(|kernel| Kernel::of_checked(module.clone(), kernel.clone(), &[], unwatched))
                .collect();
            (plan, kernels)
        });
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
            heap,
            summary: function.summary,
            pranges: function.pranges,
            warned,
            unrehearsed: AtomicUsize::new(0),
        }
    }

    /// Says what became of each `prange`, with its kernel as a large launch would compile it.
    pub fn explain(&self) -> Result<String> {
        let sources = self.loops.iter().map(|kernel| kernel.source_as_launched(Backend::C).map(Some));
        Ok(self.explanation(&sources.collect::<Result<Vec<_>>>()?))
    }

    /// Calls it, and says what became of each `prange`, with its kernel as it was first launched.
    ///
    /// # Safety
    /// If it has no checks, the call would not fault.
    pub unsafe fn call_and_explain(&self, args: &[Arg], sort: Sorter) -> Result<(Returned, String)> {
        let mut sources = vec![None; self.loops.len()];
        let note = |number: usize, launch: &Launch, args: &[Arg]| {
            if sources[number].is_none() {
                sources[number] = Some(launch.source(args)?).filter(|source| !source.is_empty());
            }
            Ok(())
        };
        // SAFETY: the caller's promise.
        let returned = unsafe { self.call(args, sort, note) }?;
        Ok((returned, self.explanation(&sources)))
    }

    fn explanation(&self, sources: &[Option<String>]) -> String {
        let of_array_code = self.heap.as_ref().map(|(plan, _)| explanation::of_array_code(&self.whole, plan));
        match of_array_code {
            Some(text) if self.pranges.is_empty() => text,
            _ => of_array_code.unwrap_or_default() + &explanation::of_pranges(&self.pranges, sources),
        }
    }

    /// # Safety
    /// If it has no checks, the call would not fault.
    pub unsafe fn call(&self, args: &[Arg], sort: Sorter, observe: impl Observer) -> Result<Returned> {
        check_readable()?;
        let (host, count, buffers) =
            (&Device::list(Backend::C)?[0], self.own_params(), Buffers::new(&self.plan.buffers)?);
        let Some(heap @ (plan, kernels)) = &self.heap else {
            // SAFETY: the caller's promise.
            unsafe { self.run(padded(args, count).chain(buffers.args()).collect(), &buffers, host, None, observe) }?;
            return self.results(&buffers, None);
        };
        let args = Vec::from_iter(padded(args, self.summary.writes.len()));
        let server = Server::new(&self.whole, plan, kernels, sort, &args, far_device(&args).unwrap_or(host).clone())?;
        let mut own_args = server.kernel_arguments(&args, count);
        own_args.extend(buffers.args());
        if far_device(&args).is_none() && self.is_worth_rehearsing(&args) {
            let expected = rehearse(&self.whole, heap, &args, server.words());
            prebuild(host, expected, || {
                self.launch_on(host).plan(&own_args, self.serial.checks(), |_| Ok(())).map(drop)
            })?;
        }
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.run(own_args, &buffers, host, Some(&server), observe) };
        outcome.and(server.give_back(&args))?;
        self.results(&buffers, Some((&server, &args)))
    }

    /// Plans the call, if it is only one launch, on arrays that lie apart.
    pub fn for_repeats(&self, args: &[Arg]) -> Result<Option<RepeatedCall>> {
        let (host, buffers) = (&Device::list(Backend::C)?[0], Buffers::new(&self.plan.buffers)?);
        let args = Vec::from_iter(padded(args, self.own_params()).chain(buffers.args()));
        if self.heap.is_some() || !self.loops.is_empty() || writes_an_overlap(&self.serial, &args) {
            return Ok(None);
        }
        let (kernel, device, planned) = self.launch_on(host).plan_for_later(&args, self.serial.checks())?;
        Ok(planned.and_then(|planned| RepeatedCall::new(kernel, device, planned, &self.plan, &buffers)))
    }

    /// How many of the serial kernel's parameters come before the buffers.
    fn own_params(&self) -> usize {
        self.serial.declared().len() - self.plan.buffers.len()
    }

    fn is_worth_rehearsing(&self, args: &[Arg]) -> bool {
        let elements = args.iter().filter_map(|arg| arg.value.layout()).map(Layout::len).fold(0, usize::saturating_add);
        let is_new = elements >= self.unrehearsed.load(Relaxed);
        if is_new {
            self.unrehearsed.store(elements.max(1).saturating_mul(tuning::REHEARSAL_GROWTH), Relaxed);
        }
        is_new
    }

    fn launch_on(&self, host: &Device) -> Launch<'_> {
        self.serial.on(host).global_size(1).local_size(1)
    }

    fn results(&self, buffers: &Buffers, served: Option<(&Server, &[Arg])>) -> Result<Returned> {
        let mut words = self.plan.results.iter().copied();
        let part = |&ty: &ParamType| match (ty, served) {
            (ParamType::Array { dtype, rank }, Some((server, args))) => {
                let view = HeapView::read(dtype, rank, &mut words.by_ref().map(|word| buffers.int(word) as i64));
                server.returned(&view, args).map(Part::Array)
            }
            _ => Ok(Part::Number(buffers.get(words.next().expect("each result has its word")), ty)),
        };
        let values = self.summary.results.iter().map(part).collect::<Result<_>>()?;
        let structure = self.summary.structure.as_ref().filter(|structure| !structure.is_flat()).cloned();
        Ok(Returned { values, is_tuple: self.summary.returns_a_tuple, structure })
    }

    /// `args` are those of the serial kernel.
    ///
    /// # Safety
    /// If it has no checks, the call would not fault.
    unsafe fn run(
        &self,
        args: Vec<Arg>,
        buffers: &Buffers,
        host: &Device,
        server: Option<&Server>,
        mut observe: impl Observer,
    ) -> Result<()> {
        let device = &server.map_or_else(|| host.clone(), |server| server.heap.borrow().device.clone());
        // SAFETY: the caller's promise.
        let launch = |launch: Launch, args: &[Arg]| unsafe { launch.launch_as_asked(args) };

        let mut fell_back = None;
        let run = || loop {
            let outcome = launch(self.launch_on(host), &args);
            server.map_or(Ok(()), Server::outcome).and(outcome)?;
            // Only now is it known that the plain loop had no fault of its own.
            fell_back.take().into_iter().for_each(|number| self.warn_of_fallback(number));
            let Some(reached) = (buffers.int(self.plan.reached) as usize).checked_sub(1) else { return Ok(()) };
            let (kernel, Loop { bounds, inputs, has_outputs, in_order, speculates }) =
                (&self.loops[reached], &self.plan.loops[reached]);
            let turns = turns(bounds.map(|bound| buffers.int(bound)))?;
            let Partition { lanes, stretch, sharers } = Partition::of(turns, *in_order);
            let block = |input: &Input| match (*input, server.map(|server| server.heap.borrow())) {
                (Input::Block(word, dtype), Some(heap)) => {
                    Some(heap.elements(&heap.whole(buffers.int(word) as i64, dtype)))
                }
                _ => None,
            };
            let blocks = inputs.iter().filter_map(block).collect::<Result<Vec<_>>>()?;
            let mut blocks = blocks.iter().map(Elements::arg);
            let input = |input: &Input| match *input {
                Input::Block(..) => blocks.next().expect("there is one for each"),
                Input::Argument(position) => args[position].again(),
                Input::Saved(word) => Arg::new(Value::Scalar(
                    buffers.get(word),
                    ParamType::Sized(buffers.views[word.buffer].layout.dtype),
                )),
                Input::Turns => turns.into(),
                Input::Stretch => stretch.into(),
            };
            let (inputs, unsized_launch) = (Vec::from_iter(inputs.iter().map(input)), kernel.on(device));
            let sized = if *has_outputs {
                unsized_launch.global_size(sharers).local_size(lanes)
            } else {
                unsized_launch.global_size(turns)
            };
            let was_shared = !(*speculates && writes_an_overlap(kernel, &inputs)) && {
                observe(reached, &sized, &inputs)?;
                match launch(sized, &inputs) {
                    Err(Error::Fault(_)) if *speculates => false,
                    outcome => outcome.map(|()| true)?,
                }
            };
            buffers.set_int(self.plan.sharers, if was_shared { sharers as i64 } else { IN_ORDER });
            fell_back = (!was_shared).then_some(reached);
            interrupt::check()?;
        };
        with_room_to_recurse(run)
    }

    fn warn_of_fallback(&self, number: usize) {
        if !self.warned[number].swap(true, Relaxed) {
            let prange = self.pranges.iter().find(|prange| prange.kernel == Some(number));
            prange.iter().flat_map(|prange| &prange.obstacle).for_each(|obstacle| output::warn(&obstacle.warning));
        }
    }
}

/// With those that are left out at the end.
fn padded<'a>(args: &[Arg<'a>], count: usize) -> impl Iterator<Item = Arg<'a>> {
    (0..count).map(|at| args.get(at).map_or_else(Arg::default, Arg::again))
}

/// Whether an array that `kernel` writes may share memory with another of its arguments.
fn writes_an_overlap(kernel: &Kernel, args: &[Arg]) -> bool {
    let (params, footprints) = (kernel.params(), Vec::from_iter(args.iter().map(footprint)));
    let share = |pair: [usize; 2]| may_share(pair.map(|at| &footprints[at]), pair.map(|at| args[at].value.layout()));
    let is_overlapped = |at: usize| (0..args.len()).any(|other| other != at && share([at, other]));
    (0..args.len()).any(|at| params[at].written && is_overlapped(at))
}

fn turns([start, stop, step]: [i128; 3]) -> Result<usize> {
    let turns = (stop - start + step - step.signum()).checked_div(step).unwrap_or(0).max(0);
    if turns > MAX_WORK_ITEMS.into() {
        return Err(error!(Value, "a `prange` of {turns} iterations is past the limit of {MAX_WORK_ITEMS}"));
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
