//! A typed, structured tree with named, mutable variables.
//!
//! `verify` checks what every pass must keep true:
//! - Conversions are explicit: the operands of an operator have one type.
//! - An expression may load and may fault, but never writes.
//! - A variable is assigned before it is read on every path that can run, so it can be declared in the innermost
//!   block that mentions it.
//! - Arrays are indexed and passed, never assigned or returned.
//! - Calls form no cycle, except among the helpers of a CPU function that are marked `recursive`.
//!
//! What holds only from some pass on is a program's [`Stage`].

mod array;
mod barrier;
mod build;
mod compare;
mod compound;
mod expr;
mod foreign;
mod formula;
mod function;
mod heap;
pub mod intrinsic;
mod mark;
pub mod math;
mod print;
mod program;
mod site;
mod stage;
mod stmt;
pub mod verify;
mod walk;

use std::sync::Arc;

pub use array::{Array, Dim, Space};
pub use barrier::{Barrier, BarrierKind, Collective, Reducer, Team};
pub use build::{keeps_values, number};
pub use compound::{Compound, Grouping, Groupings, Notation, Table, WHOLE};
pub use expr::{
    Arg, BinaryOp, Comparison, Expr, ExprKind, Facts, HardwareQuery, Literal, Place, Query, Requirement, UnaryOp,
};
pub use foreign::Foreign;
pub use formula::{Constant, Formula, Written};
pub use function::{Function, Holder, Meaning, Param, Var};
pub use intrinsic::{Intrinsic, Overload, Suffix, lane_type};
pub use mark::Mark;
pub use program::Program;
pub use site::{Operation, Piece, Printed, Site, SiteKind, Style};
pub use stage::{Invariant, Stage};
pub use stmt::{AtomicOp, Block, For, Origin, Stmt, StmtKind};
pub use walk::{
    any_stmt, assigned_in, count_reads, each_escaping_jump, each_expr, each_expr_mut, each_stmt, each_stmt_mut,
    has_escaping_jump, replace_escaping_jumps, rewrite, size,
};

pub type Name = Arc<str>;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}
ids!(VarId, ArrayId, FuncId, SiteId, Label);
