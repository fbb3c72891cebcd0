//! Compiles annotated Python functions to OpenCL C, CUDA C or C, and launches them.
//!
//! ```
//! use pykern::{Backend, Kernel, args};
//!
//! let saxpy = Kernel::new(
//!     "
//! @kernel
//! def saxpy(y: Array[f32], x: Array[f32], a: f32):
//!     i = global_id(0)
//!     y[i] += a * x[i]
//! ",
//! )?;
//! println!("{}", saxpy.source(Backend::Cuda)?);
//!
//! let (mut y, x) = (vec![1.0_f32, 2.0], vec![10.0_f32, 20.0]);
//! saxpy.launch(args![&mut y, &x, 2.0_f32])?;
//! assert_eq!(y, [21.0, 42.0]);
//! # Ok::<(), pykern::Error>(())
//! ```
//!
//! [`Module`] picks one kernel of several and sets options. [`Launch`] sets the device and the sizes. A [`DeviceArray`]
//! stays on its [`Device`] between launches. Safe code cannot corrupt memory through a kernel.
//!
//! [`vectorize`], [`reduce`], [`scan`] and [`sort`] need no kernel. A [`Function`] is called once, and returns a value.
//! [`typed`] checks a kernel file when the crate is built.
#![warn(missing_docs)]

mod abi;
mod algorithms;
mod analysis;
mod calls;
mod codegen;
#[expect(missing_docs, reason = "it is public only through `unstable`")]
mod compile;
mod diagnostic;
mod driver;
mod dtype;
mod emit;
mod error;
mod fault;
mod fork;
mod front;
mod ir;
mod limits;
mod options;
mod passes;
mod pointer;
mod report;
mod runtime;
mod signature;
mod snapshot;
mod stack;
mod structure;
#[expect(missing_docs, reason = "it is public only through `unstable`")]
mod target;
mod tuning;
pub mod typed;
#[doc(hidden)]
pub mod unstable;

pub use algorithms::map::vectorize;
pub use algorithms::op::Op;
pub use algorithms::reduce::{Reduce, reduce};
pub use algorithms::scan::{Scan, scan};
pub use algorithms::sort::{Sort, argsort, sort, sort_by_key};
pub use dtype::DType;
pub use error::{Error, Result};
pub use options::{Backend, Checks, Fp};
pub use report::{Diagnostic, Location};
pub use runtime::arrays::arg::{Arg, LocalMem};
pub use runtime::arrays::device_array::DeviceArray;
pub use runtime::arrays::element::{Complex, Element, F16};
pub use runtime::arrays::host_array::HostArray;
pub use runtime::arrays::item::Item;
pub use runtime::devices::cache::Cache;
pub use runtime::devices::device::Device;
pub use runtime::dispatch::graph::{graph, graph_unfused};
pub use runtime::dispatch::views::{DeviceView, DeviceViewMut};
pub use runtime::function::handle::Function;
pub use runtime::function::returns::Returns;
pub use runtime::graph::handle::Graph;
pub use runtime::kernels::kernel::Kernel;
pub use runtime::kernels::leaves::Param;
pub use runtime::kernels::module::Module;
pub use runtime::launch::builder::Launch;
pub use runtime::launch::size::Size;
pub use runtime::operation::{Operation, OperationKind};
pub use runtime::output::on_warning;
pub use runtime::profile::measured::Profile;
pub use runtime::profile::row::ProfileRow;
pub use runtime::scope::current::{get_current_graph, get_main_graph, in_sequence, io_queue, name_scope};
pub use runtime::scope::observer::{Hook, on_launch, profile};
pub use runtime::scope::state::Sequence;
