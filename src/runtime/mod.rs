//! Joins the compiler to the drivers: modules, kernels, devices, arrays and launches.
//!
//! A launch checks its arguments (`bind`), settles its sizes (`size`, `group`), picks and builds a variant (`kernel`), copies the
//! arrays that the device cannot use in place (`stage`), and submits (`launch`, `queue`). Every refusal comes before the
//! first copy. On the host, a launch like an earlier one allocates nothing.
//!
//! While a scope is open, `watch` sees each launch and copy first, and may record it in a `graph`.

pub mod any_array;
pub mod arg;
pub mod array;
pub mod bind;
pub mod cache;
pub mod call;
mod chain;
pub mod copy;
pub mod device;
pub mod divisible;
pub mod element;
pub mod function;
pub mod graph;
mod group;
pub mod host;
pub mod imports;
pub mod kernel;
pub mod launch;
pub mod layout;
pub mod module;
pub mod outline;
pub mod output;
mod planned;
pub mod queue;
pub mod scalar;
pub mod sharing;
pub mod size;
mod stage;
pub mod storage;
pub mod watch;
pub mod writes;

/// One value for each parameter, on the stack unless there are very many.
type PerParam<T> = smallvec::SmallVec<[T; 16]>;
