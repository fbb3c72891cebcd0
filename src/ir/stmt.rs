//! Statements.

use super::*;
use crate::diagnostic::Span;
use crate::dtype::DType;

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Assign(VarId, Expr),
    Store(Place, Expr),
    /// Evaluates an expression for the faults that it may raise.
    Eval(Expr),
    Call {
        callee: FuncId,
        args: Vec<Arg>,
        results: Vec<VarId>,
    },
    Atomic {
        op: AtomicOp,
        place: Place,
        operands: Vec<Expr>,
        result: Option<VarId>,
    },
    /// Fills a private array with zeros.
    Clear(ArrayId),
    Barrier(Barrier),
    Print(SiteId, Vec<Expr>),
    /// Ends the work-item, and the launch with it. The pass that places checks adds the work-item to its values.
    Fault(SiteId, Vec<Expr>),
    /// Ends the work-item without a report, from any depth of calls.
    Stop,
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
    },
    While {
        condition: Expr,
        body: Block,
        origin: Origin,
    },
    For(Box<For>),
    Break,
    Continue,
    Return(Vec<Expr>),
    /// A block that [`StmtKind::Leave`] jumps to the end of.
    Scope(Label, Block),
    Leave(Label),
    /// Code between barriers, which the CPU runs for each work-item in turn.
    Items(Block),
    /// Calls an intrinsic for its effect.
    Perform(Overload, Vec<Expr>),
    Comment {
        text: String,
        trailing: bool,
    },
    Blank,
    /// Where the source makes a fixed array, with the lengths as it wrote them.
    Declare(ArrayId, Vec<Expr>),
}

/// Python's `range` loop. The body assigns neither `counter` nor anything that `stop` or `step` reads, those two
/// neither load nor fault, and `counter` is not read outside.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub counter: VarId,
    pub start: Expr,
    pub stop: Expr,
    pub step: Expr,
    pub body: Block,
    /// The sign of `step` is known, and stepping past `stop` cannot overflow: C's `for` is right.
    pub simple: bool,
    /// It is known to end soon enough that it need not watch for a fault elsewhere.
    pub short: bool,
    pub origin: Origin,
    /// It is over a `prange`.
    pub parallel: bool,
    /// It is a copy of a loop for the cases that the other cannot take, and so seldom runs.
    pub is_fallback: bool,
    /// About how many turns it takes, if the launch tells. Only speed rests on it.
    pub turns: Option<f64>,
}

/// Who wrote a loop, which says what is known of how long it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user, or a pass whose loop may wait for another work-item as a user's may.
    User,
    /// The support library, whose loops go through the bits of a number.
    Support,
    /// A small statement on whole arrays. No turn reads what an earlier one wrote.
    Statement,
    /// A pass. Such a loop runs over work-items, lanes or a fixed array, or retries an atomic.
    Compiler,
}

impl For {
    /// A loop of which nothing more is known.
    pub fn new(counter: VarId, [start, stop, step]: [Expr; 3], body: Block, origin: Origin) -> For {
        For {
            counter,
            start,
            stop,
            step,
            body,
            origin,
            simple: false,
            short: false,
            parallel: false,
            is_fallback: false,
            turns: None,
        }
    }

    /// The same loop around another body.
    pub fn around(&self, body: Block) -> For {
        For { start: self.start.clone(), stop: self.stop.clone(), step: self.step.clone(), body, ..*self }
    }

    /// How many turns a short loop takes whose step is 1 or -1, as an `I64`. Its start can be evaluated again.
    pub fn length(&self) -> Expr {
        let [start, stop] = [&self.start, &self.stop].map(|bound| bound.clone().to(DType::I64));
        let distance = if self.step.facts.non_negative { stop.minus(start) } else { start.minus(stop) };
        match distance.as_int() {
            Some(length) => Expr::int(length.max(0), DType::I64),
            None => Expr::select(self.condition(self.start.clone()), distance, number(0)),
        }
    }

    /// The condition under which a simple loop goes on.
    pub fn condition(&self, counter: Expr) -> Expr {
        let comparison = if self.step.facts.non_negative { Comparison::Less } else { Comparison::Greater };
        Expr::compare(comparison, counter, self.stop.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    /// As `CompareExchange`, but it compares bits, and takes any type of up to 64 of them.
    Replace,
}

impl AtomicOp {
    /// These take only integers.
    pub fn is_bitwise(self) -> bool {
        matches!(self, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor)
    }
}
