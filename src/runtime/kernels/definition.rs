//! A function of a module, with the options that it is compiled under.

use std::sync::Arc;

use super::leaves::Leaves;
use crate::compile::{self, Settings};
use crate::options::Checks;
use crate::signature::Declared;

pub struct Definition {
    /// No other definition in the process has it.
    pub number: u64,
    pub module: Arc<compile::Module>,
    pub name: String,
    pub params: Vec<Declared>,
    pub leaves: Leaves,
    /// How many of them can be given by position.
    pub positional: usize,
    pub settings: Settings,
    pub checks: Checks,
}
