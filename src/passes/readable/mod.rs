//! What only source that people read needs, besides its structs.

pub mod assumptions;
pub mod idioms;
pub mod integers;
pub mod tables;
