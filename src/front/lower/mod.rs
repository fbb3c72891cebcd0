//! Lowers one function's statements and expressions to the IR. Each file adds methods to [`lowerer::Lowerer`].

pub mod arithmetic;
pub mod call;
mod comparisons;
mod control;
mod convert;
mod cpu_functions;
mod expr;
pub mod flow;
mod full_width;
pub mod function;
pub mod lowerer;
mod memory;
mod overflow;
mod stmt;
mod trivia;
mod tuples;
mod unassigned;
