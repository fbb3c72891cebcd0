//! Expressions.

use super::math::Math;
use super::{ArrayId, Compound, FuncId, Mark, Overload, SiteId, VarId, Written};
use crate::dtype::DType;
use crate::limits::MAX_AXES;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: DType,
    /// Has one value for each vector lane. A wide `Bool` is a mask.
    pub wide: bool,
    pub facts: Facts,
    pub mark: Mark,
}

/// What range analysis has shown of an expression. All false is always right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    pub non_negative: bool,
    pub fits_i32: bool,
    /// The plain C form is right: the arithmetic does not overflow, the division need not floor, the shift is within
    /// the width, the conversion keeps the value, or the check cannot fail.
    pub proven: bool,
    /// The result of a comparison that always has the same one. Of a `Min`, `Max` or `Modulo`: that it always equals
    /// its first operand, or always its second.
    pub outcome: Option<bool>,
    /// Of a divisor.
    pub power_of_two: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal, Written),
    Var(VarId),
    Load(Place),
    Extent(ArrayId, usize),
    /// In elements.
    Stride(ArrayId, usize),
    Query(Query),
    /// What a device's hardware answers along one of its own axes. Scheduling turns queries into these.
    Hardware(HardwareQuery, usize),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// Evaluates the second operand only if the first is true.
    And(Box<[Expr; 2]>),
    /// Evaluates the second operand only if the first is false.
    Or(Box<[Expr; 2]>),
    /// A condition, and two values of which it evaluates one.
    Select(Box<[Expr; 3]>),
    /// Integers wrap, and a float saturates on its way to an integer. Never to `Bool`: that is a comparison.
    Convert(Box<Expr>),
    /// The same bits as another type of the same size.
    Reinterpret(Box<Expr>),
    /// A complex number from its parts.
    Complex(Box<[Expr; 2]>),
    Math(&'static Math, Vec<Expr>),
    /// A call of a function that writes nothing its caller can see, and has one result.
    Call(FuncId, Vec<Arg>),
    /// An index and an extent: counts a negative index from the end, and faults at the site if it is out of bounds.
    Index(Option<SiteId>, Box<[Expr; 2]>),
    /// Its operand, or a fault at the site.
    Require(Requirement, SiteId, Box<Expr>),
    Intrinsic(Overload, Vec<Expr>),
    /// A pointer to an element, for an intrinsic. `ty` is the element's.
    Address(Place),
    /// Only readable source has these, once its last pass has run.
    Compound(Compound, Vec<Expr>),
}

/// Floats are held as `f64`, already rounded to the expression's type.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    /// An integer, or a `Bool` as zero or one.
    Int(i128),
    Float(f64),
}

impl PartialEq for Literal {
    fn eq(&self, other: &Literal) -> bool {
        match (self, other) {
            (Literal::Int(a), Literal::Int(b)) => a == b,
            (Literal::Float(a), Literal::Float(b)) => a.to_bits() == b.to_bits(),
            _ => false,
        }
    }
}

/// An element, or with fewer indices than the array has axes, a row. See [`super::Array::is_flat`].
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub array: ArrayId,
    pub indices: Vec<Expr>,
}

impl Place {
    /// Of an element of a flat array.
    pub fn at_offset(array: ArrayId, offset: Expr) -> Place {
        Place { array, indices: vec![offset] }
    }

    /// The same.
    pub fn offset(&self) -> &Expr {
        let [offset] = &self.indices[..] else { unreachable!("the array is flat") };
        offset
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Value(Expr),
    /// An array or one of its rows.
    Array(Place),
    /// The elements from this one to the end of its row.
    Tail(Place),
}

impl Arg {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Arg::Value(_) => None,
            Arg::Array(place) | Arg::Tail(place) => Some(place),
        }
    }
}

/// A question about the launch, along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Query {
    GlobalSize(usize),
    /// The size before it was rounded up to whole groups.
    RequestedSize(usize),
    NumGroups(usize),
    LocalSize(usize),
    GlobalId(usize),
    GroupId(usize),
    LocalId(usize),
    /// The work-item's number in its group, with axis 0 the fastest. This and the next two name no axis, and are written
    /// in terms of the others once the kernel's axes are known.
    LocalIndex,
    SubgroupLane,
    GroupItems,
    /// The first block of the part of the grid being run, along a hardware axis.
    FirstBlock(usize),
    /// One past the last such block along the hardware's x.
    EndBlock,
    /// The work-item's place among those that share vectors.
    GangLane,
    /// Not zero only for work-items at least this far from both ends of each axis.
    Interior([u8; MAX_AXES]),
}

impl Query {
    pub fn axis(self) -> Option<usize> {
        use Query::*;
        match self {
            GlobalSize(axis) | RequestedSize(axis) | NumGroups(axis) | LocalSize(axis) => Some(axis),
            GlobalId(axis) | GroupId(axis) | LocalId(axis) => Some(axis),
            LocalIndex | SubgroupLane | GroupItems | FirstBlock(_) | EndBlock | GangLane | Interior(_) => None,
        }
    }

    /// Whether the work-items of one group or gang get different answers.
    pub fn varies(self) -> bool {
        use Query::*;
        match self {
            GlobalId(_) | LocalId(_) | LocalIndex | SubgroupLane | GangLane => true,
            GlobalSize(_) | RequestedSize(_) | NumGroups(_) | LocalSize(_) | GroupId(_) | GroupItems => false,
            // A gang runs the interior's code only if all of it is there.
            FirstBlock(_) | EndBlock | Interior(_) => false,
        }
    }

    /// A name for a variable that holds the answer.
    pub fn name(self) -> String {
        match self {
            Query::GlobalSize(axis) => format!("global_size_{axis}"),
            Query::RequestedSize(axis) => format!("requested_size_{axis}"),
            Query::NumGroups(axis) => format!("num_groups_{axis}"),
            Query::LocalSize(axis) => format!("local_size_{axis}"),
            Query::GlobalId(axis) => format!("global_id_{axis}"),
            Query::GroupId(axis) => format!("group_id_{axis}"),
            Query::LocalId(axis) => format!("local_id_{axis}"),
            Query::FirstBlock(axis) => format!("first_block_{}", ["x", "y", "z"][axis]),
            Query::EndBlock => "end_block_x".into(),
            Query::LocalIndex => "local_index".into(),
            Query::GroupItems => "group_items".into(),
            Query::SubgroupLane | Query::GangLane => "lane".into(),
            Query::Interior(_) => "is_interior".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareQuery {
    /// CUDA has neither this nor the next.
    GlobalId,
    GlobalSize,
    LocalId,
    LocalSize,
    GroupId,
    NumGroups,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    /// Of a `Bool`.
    Not,
    Invert,
    Abs,
    Real,
    Imaginary,
}

/// Operators have NumPy's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Integers round toward zero.
    Divide,
    /// What `Divide` leaves of integers.
    Remainder,
    FloorDivide,
    Modulo,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    /// The first operand unless the second is less.
    Min,
    /// The first operand unless the second is greater.
    Max,
    /// Python's `/` of two `I64`: an `F64`, rounded once.
    Ratio,
    /// Of an `I64` and an `F64`: an `F64` with the sign of their exact difference.
    Excess,
}

impl BinaryOp {
    /// As Python writes it.
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "fmod", "//", "%", "**", "<<", ">>", "&", "|", "^", "min", "max", "/", "-"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Comparison {
    /// The same test with its operands exchanged.
    pub fn mirrored(self) -> Comparison {
        use Comparison::*;
        [Equal, NotEqual, Greater, GreaterEqual, Less, LessEqual][self as usize]
    }

    /// The opposite test, of operands that are not NaN.
    pub fn negated(self) -> Comparison {
        use Comparison::*;
        [NotEqual, Equal, GreaterEqual, Greater, LessEqual, Less][self as usize]
    }

    /// Whether operands that compare so, or not at all, pass the test.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else { return self == Comparison::NotEqual };
        [order.is_eq(), order.is_ne(), order.is_lt(), order.is_le(), order.is_gt(), order.is_ge()][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    NonZero,
    NonNegative,
    /// Of an operation on integers. `passes/checks/overflow.rs` places this and the next.
    NoOverflow,
    Fits(DType),
    /// Of an element's last index: the access neither races nor reads what nothing wrote. This and the next are for
    /// `checks="full"`, and `passes/checks/sanitise` places them.
    Watched,
    /// Of an element's last index: the atomic addition to it does not overflow.
    RoomToAdd,
}

impl Expr {
    pub fn as_literal(&self) -> Option<Literal> {
        if let ExprKind::Literal(value, _) = self.kind { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i128> {
        if let ExprKind::Literal(Literal::Int(value), _) = self.kind { Some(value) } else { None }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let ExprKind::Literal(Literal::Float(value), _) = self.kind { Some(value) } else { None }
    }

    pub fn as_var(&self) -> Option<VarId> {
        if let ExprKind::Var(var) = self.kind { Some(var) } else { None }
    }

    pub fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Complex(parts) => parts.iter().all(Expr::is_literal),
            kind => matches!(kind, ExprKind::Literal(..)),
        }
    }

    /// Whether it has no operands, and so costs nothing to repeat.
    pub fn is_atom(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Literal(..) | Var(_) | Extent(..) | Stride(..) | Query(_) | Hardware(..))
    }

    pub fn may_fault(&self) -> bool {
        self.any(&mut |expr| {
            matches!(expr.kind, ExprKind::Index(Some(_), _) | ExprKind::Require(..) | ExprKind::Call(..))
        })
    }

    /// Whether it must be evaluated even if its value is not used.
    pub fn may_raise(&self) -> bool {
        self.may_fault() || self.any(&mut |expr| matches!(expr.mark, Mark::Exact(_)))
    }

    /// Whether its value depends on variables and the launch alone, and evaluating it can do no harm.
    pub fn is_stable(&self) -> bool {
        !self.may_fault() && !self.any(&mut |expr| matches!(expr.kind, ExprKind::Load(_) | ExprKind::Intrinsic(..)))
    }

    /// Whether every node of it is harmless.
    pub fn is_harmless(&self) -> bool {
        !self.any(&mut |expr| !expr.is_harmless_node())
    }

    /// Whether this node, given any operands, is cheap and cannot fault, trap or touch memory.
    pub fn is_harmless_node(&self) -> bool {
        use BinaryOp::*;
        use ExprKind::*;
        match &self.kind {
            Binary(Divide | Remainder | FloorDivide | Modulo, pair) if self.ty.is_integer() => {
                pair[1].as_int().is_some_and(|divisor| divisor > 0)
            }
            Binary(ShiftLeft | ShiftRight, pair) => pair[1].is_literal(),
            Binary(op, _) => !matches!(op, FloorDivide | Modulo | Power | Ratio | Excess),
            Convert(inner) => !(inner.ty.is_float() && self.ty.is_integer()),
            Math(function, _) => function.is_instruction(),
            Load(_) | Call(..) | Index(..) | Require(..) | Intrinsic(..) => false,
            Literal(..) | Var(_) | Extent(..) | Stride(..) | Query(_) | Hardware(..) | Address(_) => true,
            Unary(..) | Compare(..) | And(_) | Or(_) | Select(_) | Reinterpret(_) | Complex(_) => true,
            Compound(..) => true,
        }
    }

    /// Whether it has the load of `a[k] += v` in it.
    pub fn reads_updated_element(&self) -> bool {
        self.any(&mut |expr| matches!(expr.mark, Mark::Updated(_)))
    }

    pub fn reads(&self, var: VarId) -> bool {
        self.any(&mut |expr| expr.as_var() == Some(var))
    }

    pub fn size(&self) -> usize {
        let mut count = 0;
        self.each(&mut |_| count += 1);
        count
    }

    pub fn depth(&self) -> usize {
        let mut deepest = 0;
        self.each_child(&mut |child| deepest = deepest.max(child.depth()));
        deepest + 1
    }

    /// Moves the expression out, leaving a placeholder.
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::bool(false))
    }
}
