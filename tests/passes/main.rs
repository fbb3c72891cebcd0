//! Tests of single passes: a kernel goes in, and the text of its IR comes out. No C compiler or driver runs.
//!
//! Each optimisation has a test here that fails if it stops firing. Whether its results are right is tested elsewhere.

mod barriers;
mod checks;
mod cpu;
mod derive;
mod gpu;
mod harness;
mod loops;
mod quirks;
mod simplify;
mod vectors;
