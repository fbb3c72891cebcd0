//! Moves elements between any two arrays, and between a launch's host arrays and their mirrors on a device.
//!
//! A strided copy within a device is itself a launch, so this lies above `launch`.

pub mod host;
mod mirror;
pub mod on_device;
pub mod route;
