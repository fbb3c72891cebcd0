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

mod barrier;
mod build;
mod compare;
mod compound;
mod expr;
mod foreign;
mod formula;
mod heap;
pub mod intrinsic;
mod mark;
pub mod math;
mod print;
mod site;
mod stage;
pub mod verify;
mod walk;

use std::sync::Arc;

pub use barrier::{Barrier, BarrierKind, Collective, Reducer, Team};
pub use build::{keeps_values, number};
pub use compound::{Compound, Grouping, Groupings, Notation, Table, WHOLE};
pub use expr::{
    Arg, BinaryOp, Comparison, Expr, ExprKind, Facts, HardwareQuery, Literal, Place, Query, Requirement, UnaryOp,
};
pub use foreign::Foreign;
pub use formula::{Constant, Formula, Written};
pub use intrinsic::{Intrinsic, Overload, Suffix, lane_type};
pub use mark::Mark;
pub use site::{Operation, Piece, Printed, Site, SiteKind, Style};
pub use stage::{Invariant, Stage};
pub use walk::{
    any_stmt, assigned_in, count_reads, each_escaping_jump, each_expr, each_expr_mut, each_stmt, each_stmt_mut,
    replace_escaping_jumps, rewrite, size,
};

use crate::abi::heap::Request;
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::structure::Structure;

pub type Name = Arc<str>;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}
ids!(VarId, ArrayId, FuncId, SiteId, Label);

#[derive(Clone, Debug)]
pub struct Program {
    pub functions: Vec<Function>,
    pub entry: FuncId,
    pub stage: Stage,
    /// Each place at which the source reads a constant by its name.
    pub constant_reads: Arc<[(Name, Span)]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: Name,
    /// Where the source names it.
    pub span: Span,
    pub doc: Option<String>,
    /// One of ours, from the support library.
    pub support: bool,
    /// It is on a cycle of calls, so it is never inlined, and nothing is assumed of its arguments.
    pub recursive: bool,
    /// It has no body, and only hands its arguments to this. It is never inlined.
    pub foreign: Option<Foreign>,
    /// It is foreign, and stands for this request to the runtime.
    pub request: Option<Arc<Request>>,
    /// As a kernel on the CPU, it gives the same result as running its work-items one at a time, in order.
    pub serial: bool,
    /// It was cut out of a very large function, and the C compiler must not put it back.
    pub is_part: bool,
    pub params: Vec<Param>,
    pub results: Vec<DType>,
    pub vars: Vec<Var>,
    pub arrays: Vec<Array>,
    pub labels: usize,
    pub body: Block,
    pub groupings: Groupings,
    /// The struct that is its one result. This and the next are only for readable source.
    pub returned: Option<Arc<Structure>>,
    pub notation: Option<Notation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    pub holder: Holder,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Var(VarId),
    Array(ArrayId),
}

/// What a caller passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    /// The argument at this position in the source.
    Argument(usize),
    /// The imaginary part of that argument.
    Imaginary(usize),
    /// A helper's `local_array`, which only a kernel can declare.
    HoistedLocal,
    Extent(ArrayId, usize),
    Stride(ArrayId, usize),
    Query(Query),
    /// A fixed array that is too large for the CPU's stack, at this offset in the thread's scratch memory.
    Scratch(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    pub name: Name,
    pub ty: DType,
    /// Holds one value for each vector lane.
    pub wide: bool,
    /// Every value that it takes fits an `i32`.
    pub fits_i32: bool,
    /// One of the variables that a Python name was split into. Those of one name are never live together, so those
    /// of one type too may share a C variable.
    pub split: bool,
    /// The front end made it to hold a value that has no name in the source.
    pub is_temporary: bool,
    /// It is a struct of this type. This and the next are only for readable source.
    pub structure: Option<Arc<Structure>>,
    /// It is a parameter that stands for the caller's own struct.
    pub is_pointer: bool,
}

impl Var {
    /// Ends the name of the flag that says whether a name has been assigned.
    pub const ASSIGNED: &str = ".assigned";

    fn new(name: &str, ty: DType) -> Var {
        let (wide, fits_i32, split, is_temporary, structure, is_pointer) = Default::default();
        Var { name: name.into(), ty, wide, fits_i32, split, is_temporary, structure, is_pointer }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Local,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    Fixed(i64),
    /// Known to whoever passes the array.
    Passed,
    /// The value of a variable that never changes.
    Var(VarId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub name: Name,
    pub dtype: DType,
    pub space: Space,
    pub shape: Vec<Dim>,
    /// A place in it has one index, the offset in elements, rather than one for each axis. The axes in
    /// `element_shape` keep theirs.
    pub is_flat: bool,
    /// On the CPU, no other thread touches it, so its atomics need not be atomic.
    pub is_exclusive: bool,
    /// See [`Array::heap`].
    pub is_heap: bool,
    /// The lengths of its last axes, if those hold vectors or matrices. They are indexed with no check, so a launch
    /// refuses an argument that has others.
    pub element_shape: Vec<usize>,
    /// Its elements are structs of this type. Only readable source has such arrays.
    pub element: Option<Arc<Structure>>,
}

impl Array {
    pub fn new(name: impl Into<Name>, dtype: DType, space: Space, shape: Vec<Dim>) -> Array {
        let (is_flat, is_exclusive, is_heap, element_shape, element) = Default::default();
        Array { name: name.into(), dtype, space, shape, is_flat, is_exclusive, is_heap, element_shape, element }
    }

    /// What generated code calls an array's length along one of its axes.
    pub fn extent_name(name: &str, axis: usize, rank: usize) -> String {
        match [&["len"][..], &["rows", "cols"], &["planes", "rows", "cols"]].get(rank - 1) {
            Some(axes) => format!("{name}_{}", axes[axis]),
            None => format!("{name}_shape_{axis}"),
        }
    }

    /// How many indices name one of its elements.
    pub fn indices(&self) -> usize {
        if self.is_flat { 1 + self.element_shape.len() } else { self.shape.len() }
    }

    /// How many axes it has before those of its elements.
    pub fn outer_rank(&self) -> usize {
        self.shape.len() - self.element_shape.len()
    }

    /// The number of elements, if the shape is fixed.
    pub fn fixed_len(&self) -> Option<usize> {
        self.shape.iter().map(|dim| if let Dim::Fixed(extent) = dim { Some(*extent as usize) } else { None }).product()
    }

    pub fn fixed_bytes(&self) -> usize {
        let element = self.element.as_ref().and_then(|element| element.c_layout());
        self.fixed_len().unwrap_or(0) * element.map_or(self.dtype.size(), |(size, _)| size)
    }
}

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

impl Program {
    pub fn new(functions: Vec<Function>, entry: FuncId) -> Program {
        Program { functions, entry, stage: Stage::default(), constant_reads: Arc::default() }
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[self.entry.0]
    }

    pub fn kernel_mut(&mut self) -> &mut Function {
        &mut self.functions[self.entry.0]
    }

    /// The functions that the kernel reaches, each after those that it calls, as far as cycles allow.
    pub fn callees_first(&self) -> Vec<FuncId> {
        self.reached_from(self.entry)
    }

    /// The same, of any function.
    pub fn reached_from(&self, first: FuncId) -> Vec<FuncId> {
        fn visit(program: &Program, id: FuncId, seen: &mut [bool], order: &mut Vec<FuncId>) {
            if !std::mem::replace(&mut seen[id.0], true) {
                program.functions[id.0].each_call(&mut |callee, _| visit(program, callee, seen, order));
                order.push(id);
            }
        }
        let mut order = Vec::new();
        visit(self, first, &mut vec![false; self.functions.len()], &mut order);
        order
    }

    /// Whether the kernel calls any function but those of the support library.
    pub fn has_helpers(&self) -> bool {
        self.callees_first().iter().any(|&id| id != self.entry && !self.functions[id.0].support)
    }

    /// Applies `change` to each function that the kernel reaches.
    pub fn each_function_mut(&mut self, mut change: impl FnMut(&mut Function)) {
        for id in self.callees_first() {
            change(&mut self.functions[id.0]);
        }
    }
}

impl Function {
    pub fn add_var(&mut self, name: &str, ty: DType) -> VarId {
        self.vars.push(Var::new(name, ty));
        VarId(self.vars.len() - 1)
    }

    /// A new variable that can hold `value`.
    pub fn add_var_for(&mut self, name: &str, value: &Expr) -> VarId {
        self.vars.push(Var { wide: value.wide, fits_i32: value.facts.fits_i32, ..Var::new(name, value.ty) });
        VarId(self.vars.len() - 1)
    }

    /// A new variable with the name and type of `like`.
    pub fn add_twin(&mut self, like: VarId) -> VarId {
        self.vars.push(Var { split: false, ..self.vars[like.0].clone() });
        VarId(self.vars.len() - 1)
    }

    pub fn add_array(&mut self, array: Array) -> ArrayId {
        self.arrays.push(array);
        ArrayId(self.arrays.len() - 1)
    }

    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// An expression that reads `var`.
    pub fn read(&self, var: VarId) -> Expr {
        let Var { ty, wide, fits_i32, .. } = self.vars[var.0];
        Expr { wide, facts: Facts { fits_i32, ..Facts::default() }, ..Expr::new(ExprKind::Var(var), ty) }
    }

    /// Assigns `value` to a new variable at the end of `block`, and reads that.
    pub fn save(&mut self, name: &str, value: Expr, block: &mut Block) -> Expr {
        let var = self.add_var_for(name, &value);
        // An operator's outcome names one of its operands, which a variable does not have.
        let outcome = value.facts.outcome.filter(|_| !matches!(value.kind, ExprKind::Binary(..)));
        let saved = Expr { facts: Facts { outcome, ..value.facts }, ..self.read(var) };
        block.push(StmtKind::Assign(var, value).into());
        saved
    }

    /// As [`Function::save`], unless `value` is a variable or a literal already.
    pub fn save_unless_atom(&mut self, name: &str, value: Expr, block: &mut Block) -> Expr {
        if value.is_atom() { value } else { self.save(name, value, block) }
    }

    pub fn is_param(&self, holder: Holder) -> bool {
        self.params.iter().any(|param| param.holder == holder)
    }

    /// How much of a thread's scratch memory its parameters take: a multiple of 64.
    pub fn scratch_bytes(&self) -> usize {
        let end = |param: &Param| match (param.meaning, param.holder) {
            (Meaning::Scratch(offset), Holder::Array(array)) => offset + self.arrays[array.0].fixed_bytes(),
            _ => 0,
        };
        self.params.iter().map(end).max().unwrap_or(0).next_multiple_of(64)
    }

    /// The length of `array` along `axis`.
    pub fn extent(&self, array: ArrayId, axis: usize) -> Expr {
        match self.arrays[array.0].shape[axis] {
            Dim::Fixed(extent) => Expr::int(extent.into(), DType::I64),
            Dim::Passed => Expr::new(ExprKind::Extent(array, axis), DType::I64),
            Dim::Var(var) => self.read(var),
        }
    }

    /// For each variable, how many statements assign it. A parameter counts as assigned once more.
    pub fn assignment_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        for param in &self.params {
            if let Holder::Var(var) = param.holder {
                counts[var.0] += 1;
            }
        }
        each_stmt(&self.body, &mut |stmt| stmt.assigned().iter().for_each(|var| counts[var.0] += 1));
        counts
    }

    /// For each variable, how many expressions read it.
    pub fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        each_expr(&self.body, &mut |expr| expr.as_var().into_iter().for_each(|var| counts[var.0] += 1));
        counts
    }
}
