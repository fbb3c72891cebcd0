//! Joins the compiler to the drivers. Each module imports only from those above it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `output` | Where kernels' prints and the compiler's warnings go |
//! | `devices` | Devices, their queues and their faults |
//! | `arrays` | Arrays, elements and arguments |
//! | `operation` | What hooks, profiles and errors know of a launch or a copy |
//! | `profile` | Times, as a table and a trace |
//! | `kernels` | Modules, kernels and their compiled code |
//! | `launch` | Checks and plans a launch |
//! | `copy` | Copies between arrays, and around a launch |
//! | `graph` | Recording, fusion and replay |
//! | `scope` | The names, recordings, hooks and profiles in force |
//! | `dispatch` | The entry points, which run, record or time each operation |
//! | `function` | CPU functions |
//!
//! A type is defined in the first layer that needs it, and a method that needs a later layer is in an `impl` block there.
//! So `Kernel` is in `kernels`, `Kernel::on` in `launch`, and `Kernel::launch` in `dispatch`.

pub mod arrays;
pub mod copy;
pub mod devices;
pub mod dispatch;
pub mod function;
pub mod graph;
pub mod kernels;
pub mod launch;
pub mod operation;
pub mod output;
pub mod profile;
pub mod scope;
