//! One call of a CPU function: launches of its serial kernel, with a launch for each `prange` in between.

use std::sync::Arc;

use super::arg::{Arg, Value};
use super::device::Device;
use super::element::{self, Element};
use super::host::View;
use super::kernel::Kernel;
use super::launch::Launch;
use super::layout::Layout;
use super::scalar::{self, Shown};
use super::watch;
use crate::abi::function::{BufferShape, Input, Loop, MOST_SHARERS, Plan, Word};
use crate::compile::{self, CpuFunction, MAX_WORK_ITEMS, Outline};
use crate::driver::cpu::interrupt;
use crate::error::{Result, error};
use crate::limits;
use crate::options::{Backend, Checks};
use crate::signature::{Declared, Number, ParamType};

/// What recursion may use, and room for the frames below it.
const STACK_NEEDED: usize = limits::RECURSION_BYTES + (1 << 20);

/// A CPU function for one set of argument types.
pub struct Callable {
    serial: Kernel,
    loops: Vec<Kernel>,
    plan: Plan,
    outline: Outline,
}

/// What a call gave.
pub struct Returned {
    /// None if the function returns nothing.
    pub values: Vec<(Number, ParamType)>,
    /// Whether it gave them as a tuple.
    pub is_tuple: bool,
}

impl Callable {
    pub fn new(module: &Arc<compile::Module>, function: CpuFunction, params: &[Declared], checks: Checks) -> Callable {
        let serial = Kernel::of_checked(module.clone(), function.serial, params, checks);
        let loops = function.loops.into_iter().map(|kernel| Kernel::of_checked(module.clone(), kernel, &[], checks));
        Callable { serial, loops: loops.collect(), plan: function.plan, outline: function.outline }
    }

    /// # Safety
    /// If it is `unchecked`, the call would not fault.
    pub unsafe fn call(&self, args: &[Arg], unchecked: bool) -> Result<Returned> {
        watch::check_readable()?;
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
            let Sharing { lanes, stretch, sharers } = Sharing::of(turns, *in_order);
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
        stacker::maybe_grow(STACK_NEEDED, STACK_NEEDED + (1 << 20), run).map(|()| {
            let values =
                self.plan.results.iter().map(|&word| buffers.get(word)).zip(self.outline.results.iter().copied());
            Returned { values: values.collect(), is_tuple: self.outline.returns_a_tuple }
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

/// How a loop with outputs is shared out. It depends on the turns alone, so that floats add up alike on any machine.
struct Sharing {
    lanes: usize,
    stretch: usize,
    sharers: usize,
}

impl Sharing {
    fn of(turns: usize, in_order: bool) -> Sharing {
        // A few turns may be slow ones, which threads serve better than vectors do.
        let (lanes, most_sharers) = match turns {
            _ if in_order => (1, 256),
            0..256 => (1, 256),
            256..65536 => (32, 1024),
            _ => (128, MOST_SHARERS),
        };
        let stretch = turns.div_ceil(most_sharers).max(1) * lanes;
        Sharing { lanes, stretch, sharers: turns.div_ceil(stretch) * lanes }
    }
}

/// The function's buffers, which start as zeros.
struct Buffers {
    views: Vec<View>,
    _memory: Vec<u128>,
}

impl Buffers {
    fn new(shapes: &[BufferShape]) -> Result<Buffers> {
        let layouts =
            shapes.iter().map(|buffer| Layout::c_order(buffer.dtype, &buffer.shape)).collect::<Result<Vec<_>>>()?;
        let words = |layout: &Layout| layout.bytes().div_ceil(size_of::<u128>());
        let mut memory = vec![0_u128; layouts.iter().map(words).sum()];
        let mut next = memory.as_mut_ptr();
        let view = |layout: Layout| {
            let origin = next.cast();
            next = next.wrapping_add(words(&layout));
            View { origin, layout, writable: true, holds_rust_bools: false }
        };
        Ok(Buffers { views: layouts.into_iter().map(view).collect(), _memory: memory })
    }

    fn address(&self, word: Word) -> *mut u8 {
        let View { origin, layout, .. } = self.views[word.buffer];
        assert!(word.index < layout.len());
        origin.wrapping_add(word.index * layout.dtype.size())
    }

    fn get(&self, word: Word) -> Number {
        let dtype = self.views[word.buffer].layout.dtype;
        // SAFETY: it is an element of ours, and no launch is running.
        element::decode(dtype, unsafe { std::slice::from_raw_parts(self.address(word), dtype.size()) })
    }

    fn int(&self, word: Word) -> i128 {
        if let Number::Int(value) = self.get(word) { value } else { unreachable!("the plan says that it is an `i64`") }
    }

    fn set_int(&self, word: Word, value: i64) {
        // SAFETY: it is an `i64` of ours, and no launch is running.
        unsafe { self.address(word).cast::<i64>().write(value) }
    }
}

/// What [`Function::call`](crate::Function::call) can give: an [`Element`], a tuple of up to six, or `()`.
pub trait Returns: FromReturned {}

impl<T: FromReturned> Returns for T {}

/// No other crate can name it, which seals [`Returns`].
pub trait FromReturned: Sized {
    fn convert(function: &str, returned: &Returned) -> Result<Self>;
}

fn values<const N: usize>(function: &str, returned: &Returned) -> Result<[Number; N]> {
    let (count, numbers) = (returned.values.len(), Vec::from_iter(returned.values.iter().map(|value| value.0)));
    numbers.try_into().map_err(|_| error!(Type, "`{function}` returns {count} values, but the call asks for {N}"))
}

fn value<T: Element>(function: &str, number: Number) -> Result<T> {
    let misfit = |_| error!(Value, "`{function}` returned {}, which does not fit in {}", Shown(number), T::DTYPE);
    scalar::convert(number, T::DTYPE).map(element::from_number).map_err(misfit)
}

impl FromReturned for () {
    fn convert(_: &str, _: &Returned) -> Result<()> {
        Ok(())
    }
}

impl<T: Element> FromReturned for T {
    fn convert(function: &str, returned: &Returned) -> Result<T> {
        let [only] = values(function, returned)?;
        value(function, only)
    }
}

macro_rules! tuples {
    ($(($($ty:ident $number:ident),+))*) => {$(
        impl<$($ty: Element),+> FromReturned for ($($ty,)+) {
            fn convert(function: &str, returned: &Returned) -> Result<Self> {
                let [$($number),+] = values(function, returned)?;
                Ok(($(value::<$ty>(function, $number)?,)+))
            }
        }
    )*};
}
tuples!((A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f));
