//! Lowers one function's statements and expressions to the IR. Each file adds methods to [`lowerer::Lowerer`].

pub mod arithmetic;
pub mod arrays;
mod attributes;
mod bindings;
pub mod call;
mod comparisons;
mod control;
mod convert;
mod cpu_functions;
mod expr;
pub mod flow;
mod full_width;
pub mod function;
mod helpers;
pub mod lowerer;
pub mod objects;
mod operators;
mod overflow;
pub mod passing;
pub mod results;
mod stmt;
mod targets;
mod trivia;
mod tuples;
mod unassigned;
