//! What an expression means while it is lowered: its type, its value if that is constant, and how types combine.

pub mod constant;
pub mod ty;
pub mod value;
