//! What an expression means while it is lowered: its type, its value if that is constant, and how types combine.

pub mod compound;
pub mod constant;
pub mod geometry;
pub mod identity;
mod in_step;
pub mod object;
pub mod ty;
pub mod value;
pub mod view;
