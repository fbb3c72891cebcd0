//! The profiler: the times of operations, added up as a table and kept as a trace.

pub mod measured;
pub mod profiles;
pub mod row;
mod table;
pub mod timing;
pub mod trace;
