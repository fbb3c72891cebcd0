//! Modules, the kernels that are taken from them, and the code that has been compiled for each set of types and device.

pub mod autotune;
pub mod chain;
pub mod cut;
pub mod definition;
pub mod imports;
pub mod infer;
pub mod kernel;
pub mod leaves;
pub mod linked;
pub mod module;
pub mod twins;
