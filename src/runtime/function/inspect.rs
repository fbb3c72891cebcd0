//! What the command and the Python package ask of a CPU function: its parameters, and what became of its `prange` loops.

use super::buffers::Buffers;
use super::handle::Function;
use super::returns::Returned;
use super::server::Sorter;
use crate::abi::function::BufferShape;
use crate::abi::heap::Residence;
use crate::compile::Settings;
use crate::error::Result;
use crate::options::Backend;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::copy::route::copy_now;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::kernels::leaves::Param;
use crate::signature::{Declared, ParamType};

/// Its parameters, as far as they are known before a call.
pub fn function_params(function: &Function) -> Vec<Param> {
    let describe =
        |param: &Declared| Param { name: param.name.clone(), dtype: param.ty.map(|ty| ty.dtype()), written: false };
    function.declared().iter().map(describe).collect()
}

/// Its parameters, with those marked that a call with `args` may write.
pub fn called_params(function: &Function, args: &[Arg]) -> Result<Vec<Param>> {
    let writes = &function.callable_for(args, function.definition().checks)?.summary.writes;
    Ok(function_params(function).into_iter().zip(writes).map(|(param, &written)| Param { written, ..param }).collect())
}

/// Whether a call with `args` works on whole arrays.
pub fn has_array_code(function: &Function, args: &[Arg]) -> Result<bool> {
    Ok(function.callable_for(args, function.definition().checks)?.heap.is_some())
}

/// The types of what a call with `args` returns.
pub fn result_types(function: &Function, args: &[Arg]) -> Result<Vec<ParamType>> {
    Ok(function.callable_for(args, function.definition().checks)?.summary.results.clone())
}

/// The kernels that it may launch for arrays on this back end, each named after its line. Each parameter needs a type.
pub fn array_kernels(function: &Function, backend: Backend) -> Result<Vec<Kernel>> {
    let residence = Residence { on_device: backend != Backend::C, ..Residence::default() };
    let definition = function.definition();
    let kernels =
        definition.module.function_kernels(function.name(), &Settings { residence, ..definition.settings.clone() })?;
    let wrap = |kernel| Kernel::of_checked(definition.module.clone(), kernel, &[], definition.checks);
    Ok(kernels.into_iter().map(wrap).collect())
}

/// For a large call of unknown size, on contiguous arrays. Each parameter needs a type. Nothing runs.
pub fn explain_function(function: &Function) -> Result<String> {
    function.callable(&[], &[], Default::default(), function.definition().checks)?.explain()
}

/// Calls the function, and explains the launches that the call made.
///
/// # Safety
/// If it asks for no checks, the call would not fault.
pub unsafe fn call_and_explain(function: &Function, args: &[Arg], sort: Sorter) -> Result<(Returned, String)> {
    // SAFETY: the caller's promise.
    unsafe { function.callable_for(args, function.definition().checks)?.call_and_explain(args, sort) }
}

/// As [`call_and_explain`], but the arrays get their contents back. Only a call can tell the sizes of its loops.
///
/// # Safety
/// If it asks for no checks, the call would not fault.
pub unsafe fn explain_call(function: &Function, args: &[Arg], sort: Sorter) -> Result<String> {
    let callable = function.callable_for(args, function.definition().checks)?;
    let (mut written, mut shapes) = (Vec::new(), Vec::new());
    for (arg, _) in args.iter().zip(&callable.summary.writes).filter(|(_, writes)| **writes) {
        let layout = match arg.value {
            Value::Host(view) if view.writable => view.layout,
            Value::Device { storage, writable: true } => storage.layout,
            _ => continue,
        };
        if layout.len() > 0 {
            written.push(arg);
            shapes.push(BufferShape { dtype: layout.dtype, shape: layout.shape().to_vec() });
        }
    }
    let buffers = Buffers::new(&shapes)?;
    let pairs = || written.iter().zip(buffers.args());
    pairs().try_for_each(|(arg, saved)| copy_now(&saved, arg))?;
    // SAFETY: the caller's promise.
    let outcome = unsafe { callable.call_and_explain(args, sort) };
    pairs().try_for_each(|(arg, saved)| copy_now(arg, &saved))?;
    Ok(outcome?.1)
}
