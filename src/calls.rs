//! Calls of CPU functions. They come after the algorithms, because array code may sort.

use crate::algorithms::sort::{Sorted, sort_on};
use crate::error::{Result, error};
use crate::options::Checks;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::runtime::function::handle::Function;
use crate::runtime::function::inspect;
use crate::runtime::function::returns::{Returned, Returns};

fn sort(device: &Device, out: &Arg, keys: &Arg, gives_indices: bool) -> Result<()> {
    let sorted = if gives_indices { Sorted::Indices } else { Sorted::Keys };
    sort_on(Some(device), &out.again(), sorted, &keys.again(), -1)
}

impl Function {
    /// Runs it on arguments from [`args!`](crate::args), and converts what it returns: a number, an array, a tuple, or `()`.
    ///
    /// It refuses a function that asks for [`Checks::Off`].
    pub fn call<R: Returns>(&self, args: &[Arg<'_>]) -> Result<R> {
        if self.definition().checks == Checks::Off {
            let name = self.name();
            return Err(error!(
                Value,
                "`{name}` has its checks off\n  = help: call `call_unchecked`, or set `Checks::Bounds`"
            ));
        }
        // SAFETY: it has checks.
        R::convert(self.name(), unsafe { self.run(args, false, sort) }?)
    }

    /// As [`call`](Self::call), but with no run-time checks.
    ///
    /// # Safety
    /// The call must be one that would not fault, and that includes the depth of its recursion.
    pub unsafe fn call_unchecked<R: Returns>(&self, args: &[Arg<'_>]) -> Result<R> {
        // SAFETY: the caller's promise.
        R::convert(self.name(), unsafe { self.run(args, true, sort) }?)
    }
}

/// Calls a function with the checks that it asks for, and gives its values with their types.
///
/// # Safety
/// If it asks for none, the call would not fault.
pub unsafe fn call(function: &Function, args: &[Arg]) -> Result<Returned> {
    // SAFETY: the caller's promise.
    unsafe { function.run(args, false, sort) }
}

/// Calls the function, and explains the launches that the call made.
///
/// # Safety
/// As for [`call`].
pub unsafe fn call_and_explain(function: &Function, args: &[Arg]) -> Result<(Returned, String)> {
    // SAFETY: the caller's promise.
    unsafe { inspect::call_and_explain(function, args, sort) }
}

/// As [`call_and_explain`], but the arrays get their contents back. Only a call can tell the sizes of its loops.
///
/// # Safety
/// As for [`call`].
pub unsafe fn explain_call(function: &Function, args: &[Arg]) -> Result<String> {
    // SAFETY: the caller's promise.
    unsafe { inspect::explain_call(function, args, sort) }
}
