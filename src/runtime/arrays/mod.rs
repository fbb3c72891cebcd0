//! Arrays on the host and on devices, their elements and layouts, and the arguments that are made of them.
//!
//! Nothing here moves an element. The methods that fill or read a `DeviceArray` are in `dispatch/arrays.rs`, since a graph
//! may record them.

pub mod any_array;
pub mod arg;
pub mod compound;
pub mod device_array;
pub mod element;
pub mod footprint;
pub mod given;
pub mod host_array;
pub mod item;
pub mod layout;
pub mod scalar;
pub mod storage;
pub mod writes;
