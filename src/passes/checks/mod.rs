//! Passes that keep a kernel right and safe at run time, and that move its checks to where they cost least.

mod defer;
pub mod guards;
pub mod omit;
pub mod overflow;
pub mod polls;
pub mod sanitise;
pub mod shared_updates;
pub mod versioning;
