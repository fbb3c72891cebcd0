//! What our own Python package, command and tests need beyond the public API. **It may change in any release**, so nothing
//! else may use it.

pub use crate::algorithms::arguments::map_type;
pub use crate::algorithms::fused::Fused;
pub use crate::algorithms::map::{Mapped, mapped, vectorize_on};
pub use crate::algorithms::op::{kernels_source, result_type};
pub use crate::algorithms::sort::{Sorted, sort_on};
pub use crate::calls::{call, call_and_explain, explain_call};
pub use crate::compile::{ArrayUse, Run, Shard, Window};
pub use crate::driver::Others;
pub use crate::driver::cpu::interrupt::{can_be_interrupted, stop_on_interrupt};
pub use crate::driver::cuda::foreign::set_allocator as set_cuda_allocator;
pub use crate::driver::packages::set_import_path;
pub use crate::emit::{Product, Request, describe, emit};
pub use crate::front::library::lookup::{constant_named, is_in_vocabulary, type_named, vocabulary};
pub use crate::limits::{MAX_AXES, MAX_RANK, SUBGROUP};
pub use crate::pointer::{CParam, Length, Pointer, Prototype};
pub use crate::report::diagnostics;
pub use crate::runtime::arrays::any_array::AnyArray;
pub use crate::runtime::arrays::arg::host_arg;
pub use crate::runtime::arrays::given::Given;
pub use crate::runtime::arrays::writes::Writes;
pub use crate::runtime::devices::sharing::{Turn, cuda_device_of, cuda_stream, in_cuda_context};
pub use crate::runtime::devices::unread::tell_unread_faults;
pub use crate::runtime::dispatch::copy::copy;
pub use crate::runtime::dispatch::graph::{check_can_wait, close_graph, keep_host_array, new_graph, set_scalars};
pub use crate::runtime::dispatch::interpreted::{CheckedLaunch, check_launch};
pub use crate::runtime::function::inspect::{
    array_kernels, called_params, explain_function, function_params, has_array_code,
};
pub use crate::runtime::function::returns::{Part, ReturnedArray};
pub use crate::runtime::graph::interpreted::Interpreted;
pub use crate::runtime::kernels::imports::GENERATED_MARK;
pub use crate::runtime::kernels::module::{by_leaves, captured_module, function_names, typed_function_names};
pub use crate::runtime::launch::builder::explanation;
pub use crate::runtime::launch::shard::Shardable;
pub use crate::runtime::operation::SourceLine;
pub use crate::runtime::output::set_printer;
pub use crate::runtime::profile::measured::new_profile;
pub use crate::runtime::scope::current::{Embedder, check_readable, embed, is_recording};
pub use crate::runtime::scope::observer::Observer;
pub use crate::runtime::scope::open::any_open;
pub use crate::runtime::scope::state::Scope;
pub use crate::signature::{Number, ParamType};
pub use crate::structure::{Leaf, SourceParam, Sources, Structure};

/// Every element type, in the order of their numbers.
pub const DTYPES: [crate::DType; 14] = crate::DType::ALL;

/// The `c` device opens with no C compiler, since it needs one only to build.
pub fn check_c_compiler() -> crate::Result<()> {
    Ok(crate::driver::cpu::compiler::Compiler::find().map(drop)?)
}

/// The same argument once more.
pub fn again<'a>(arg: &'a crate::Arg) -> crate::Arg<'a> {
    arg.again()
}

/// The addresses that an array's elements lie among, if it has any.
pub fn addresses(array: &crate::Arg) -> Option<std::ops::Range<isize>> {
    array.footprint().map(|(_, span)| span)
}

/// An instance of a subclass of Python's `int`, `float` or `complex`. A `flag` is one of an `enum.IntFlag`.
pub fn subclass_arg<'a>(number: Number, flag: bool) -> crate::Arg<'a> {
    let dtype = crate::runtime::arrays::scalar::python_type(number).dtype();
    crate::Arg::new(crate::runtime::arrays::arg::Value::Scalar(number, ParamType::Subclass { dtype, flag }))
}

/// A kernel's parameters as its source has them.
pub fn kernel_sources(kernel: &crate::Kernel) -> &Sources {
    &kernel.leaves().sources
}

/// A function's parameters as its source has them.
pub fn function_sources(function: &crate::Function) -> &Sources {
    &function.definition().leaves.sources
}

/// The names of a function's parameters.
pub fn parameter_names(function: &crate::Function) -> Vec<String> {
    function.declared().iter().map(|param| param.name.clone()).collect()
}

/// The type that each of a function's parameters is declared with, and whether it has a default.
pub fn parameter_types(function: &crate::Function) -> Vec<(Option<ParamType>, bool)> {
    function.declared().iter().map(|param| (param.ty, param.default.is_some())).collect()
}

/// The text of a kernel's IR after each pass of [`crate::Kernel::source_as_launched`].
pub fn dump_ir(kernel: &crate::Kernel, backend: crate::Backend) -> crate::Result<String> {
    let mut dump = compiler::Dump::on();
    kernel.compile_typical_launch(backend, &mut dump)?;
    Ok(dump.to_string())
}

/// The compiler with no driver behind it, for the tests of its passes.
pub mod compiler {
    pub use crate::compile::{
        ArgFacts, Checked, Compilation, Dump, LaunchFacts, Module, Settings, SourceFile, plain_source,
    };
    pub use crate::target::{Compiler, Cpu, Isa, Machine, Target, VectorMath};
}
