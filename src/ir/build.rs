//! Constructors, which fold what is trivially constant so that passes need not.

use super::math::Math;
use super::*;
use crate::diagnostic::Span;
use crate::dtype::DType;

impl From<StmtKind> for Stmt {
    fn from(kind: StmtKind) -> Stmt {
        Stmt { kind, span: Span::default() }
    }
}

impl From<For> for Stmt {
    fn from(range: For) -> Stmt {
        StmtKind::For(Box::new(range)).into()
    }
}

impl Stmt {
    /// `if condition: then`
    pub fn when(condition: Expr, then: Block) -> Stmt {
        StmtKind::If { condition, then, otherwise: Vec::new() }.into()
    }

    pub fn assign(var: VarId, value: Expr) -> Stmt {
        StmtKind::Assign(var, value).into()
    }

    /// A loop upward that is known to be simple and short.
    pub fn count(counter: VarId, start: Expr, stop: Expr, step: i128, body: Block) -> Stmt {
        let (stride, step) = (step as f64, Expr::int(step, stop.ty));
        let turns = stop.as_int().zip(start.as_int()).map(|(stop, start)| ((stop - start) as f64 / stride).ceil());
        For { simple: true, short: true, turns, ..For::new(counter, [start, stop, step], body, Origin::Compiler) }
            .into()
    }

    /// The same loop, which takes about this many turns.
    pub fn lasting(mut self, turns: f64) -> Stmt {
        if let StmtKind::For(range) = &mut self.kind {
            range.turns = Some(turns);
        }
        self
    }

    /// `while True: head; if not condition: break; body`, or a plain `while` if there is no head.
    pub fn repeat(mut head: Block, condition: Expr, body: Block, origin: Origin) -> Stmt {
        if head.is_empty() {
            return StmtKind::While { condition, body, origin }.into();
        }
        head.push(Stmt::when(condition.negated(), vec![StmtKind::Break.into()]));
        head.extend(body);
        StmtKind::While { condition: Expr::bool(true), body: head, origin }.into()
    }

    /// A `while True` of the compiler's own.
    pub fn forever(body: Block) -> Stmt {
        StmtKind::While { condition: Expr::bool(true), body, origin: Origin::Compiler }.into()
    }

    pub fn at(self, span: Span) -> Stmt {
        Stmt { span, ..self }
    }
}

/// A count or a position, as an `I64`.
pub fn number(value: usize) -> Expr {
    Expr::int(value as i128, DType::I64)
}

impl Literal {
    /// The value as `ty` holds it.
    pub fn converted(self, ty: DType) -> Literal {
        match (self, ty.limits()) {
            (Literal::Int(value), Some((low, high))) => {
                Literal::Int(value.wrapping_sub(low).rem_euclid(high - low + 1) + low)
            }
            (Literal::Float(value), Some((low, high))) => Literal::Int((value as i128).clamp(low, high)),
            // Going through `f64` would round twice.
            (Literal::Int(value), None) if ty == DType::F32 => Literal::Float((value as f32).into()),
            (Literal::Int(value), None) => Literal::Float(math::round_to(value as f64, ty)),
            (Literal::Float(value), None) => Literal::Float(math::round_to(value, ty)),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: DType) -> Expr {
        Expr { kind, ty, wide: false, facts: Facts::default(), mark: Mark::None }
    }

    pub fn literal(value: Literal, ty: DType, formula: Option<Formula>) -> Expr {
        if ty.is_complex() {
            return Expr::complex(Expr::literal(value, ty.part(), formula), Expr::zero(ty.part()));
        }
        let value = value.converted(ty);
        let mut expr = Expr::new(ExprKind::Literal(value, Written(formula)), ty);
        if let Literal::Int(value) = value {
            expr.facts =
                Facts { non_negative: value >= 0, fits_i32: i32::try_from(value).is_ok(), proven: true, ..expr.facts };
        }
        expr
    }

    pub fn int(value: i128, ty: DType) -> Expr {
        Expr::literal(Literal::Int(value), ty, None)
    }

    pub fn float(value: f64, ty: DType) -> Expr {
        Expr::literal(Literal::Float(value), ty, None)
    }

    pub fn bool(value: bool) -> Expr {
        Expr::int(value.into(), DType::Bool)
    }

    pub fn zero(ty: DType) -> Expr {
        Expr::int(0, ty)
    }

    pub fn complex(real: Expr, imaginary: Expr) -> Expr {
        let ty = if real.ty == DType::F64 { DType::C128 } else { DType::C64 };
        Expr::new(ExprKind::Complex(Box::new([real, imaginary])), ty)
    }

    pub fn query(query: Query) -> Expr {
        let mut expr = Expr::new(ExprKind::Query(query), DType::I64);
        expr.facts.non_negative = true;
        expr
    }

    pub fn load(array: ArrayId, indices: Vec<Expr>, ty: DType) -> Expr {
        Expr::new(ExprKind::Load(Place { array, indices }), ty)
    }

    pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
        let part = [UnaryOp::Real, UnaryOp::Imaginary].iter().position(|&part| part == op);
        if let (Some(part), ExprKind::Complex(parts)) = (part, &operand.kind)
            && !parts[1 - part].may_fault()
        {
            return parts[part].clone();
        }
        let ty = if part.is_some() || op == UnaryOp::Abs { operand.ty.part() } else { operand.ty };
        Expr { wide: operand.wide, ..Expr::new(ExprKind::Unary(op, Box::new(operand)), ty) }
    }

    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let (ty, wide) = (left.ty, left.wide);
        Expr { wide, ..Expr::new(ExprKind::Binary(op, Box::new([left, right])), ty) }
    }

    pub fn compare(comparison: Comparison, left: Expr, right: Expr) -> Expr {
        Expr::new(ExprKind::Compare(comparison, Box::new([left, right])), DType::Bool)
    }

    pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        let ty = then.ty;
        Expr::new(ExprKind::Select(Box::new([condition, then, otherwise])), ty)
    }

    pub fn math(function: &'static Math, operands: Vec<Expr>) -> Expr {
        let ty = if function.is_test() { DType::Bool } else { operands[0].ty };
        Expr::new(ExprKind::Math(function, operands), ty)
    }

    pub fn reinterpret(self, ty: DType) -> Expr {
        Expr { wide: self.wide, ..Expr::new(ExprKind::Reinterpret(Box::new(self)), ty) }
    }

    pub fn and(self, other: Expr) -> Expr {
        match (self.as_int(), other.as_int()) {
            (Some(1), _) => other,
            (Some(_), _) | (_, Some(1)) => self,
            _ => Expr::new(ExprKind::And(Box::new([self, other])), DType::Bool),
        }
    }

    pub fn or(self, other: Expr) -> Expr {
        match (self.as_int(), other.as_int()) {
            (Some(0), _) => other,
            (Some(_), _) | (_, Some(0)) => self,
            _ => Expr::new(ExprKind::Or(Box::new([self, other])), DType::Bool),
        }
    }

    /// The logical opposite.
    pub fn negated(self) -> Expr {
        match self.kind {
            ExprKind::Literal(Literal::Int(value), _) => Expr::bool(value == 0),
            ExprKind::Unary(UnaryOp::Not, operand) => *operand,
            ExprKind::Compare(comparison, operands)
                if !operands[0].ty.is_float() || matches!(comparison, Comparison::Equal | Comparison::NotEqual) =>
            {
                Expr::new(ExprKind::Compare(comparison.negated(), operands), DType::Bool)
            }
            kind => Expr::unary(UnaryOp::Not, Expr { kind, ..self }),
        }
    }

    /// The same condition, which the C compiler is told seldom holds.
    pub fn rarely(self) -> Expr {
        Expr::intrinsic(Intrinsic::Rarely, vec![self])
    }

    /// Whether a number is not zero.
    pub fn truth(self) -> Expr {
        match self.kind {
            _ if self.ty == DType::Bool => self,
            ExprKind::Literal(Literal::Int(value), _) => Expr::bool(value != 0),
            ExprKind::Literal(Literal::Float(value), _) => Expr::bool(value != 0.0),
            _ => {
                let zero = Expr::zero(self.ty);
                Expr::compare(Comparison::NotEqual, self, zero)
            }
        }
    }

    /// The value as a `ty`. A complex number converts only to another.
    pub fn to(self, ty: DType) -> Expr {
        let from = self.ty;
        match self.kind {
            _ if from == ty => self,
            _ if ty == DType::Bool => self.truth(),
            _ if ty.is_complex() && !from.is_complex() => Expr::complex(self.to(ty.part()), Expr::zero(ty.part())),
            ExprKind::Literal(value, written) => Expr::literal(value, ty, written.0),
            ExprKind::Complex(parts) => {
                let [real, imaginary] = *parts;
                Expr::complex(real.to(ty.part()), imaginary.to(ty.part()))
            }
            // The first conversion keeps the value, or at least all the bits that the second one keeps.
            ExprKind::Convert(inner)
                if self.mark.check().is_none()
                    && (keeps_values(inner.ty, from) && (from.is_integer() || ty.is_float() || ty.is_complex())
                        || inner.ty.is_integer()
                            && from.is_integer()
                            && (self.facts.proven || ty.is_integer() && ty.size() <= from.size())) =>
            {
                // `proven` means something else on any node but a new conversion of `inner` itself.
                let is_new = inner.ty != ty && !matches!(inner.kind, ExprKind::Convert(_) | ExprKind::Literal(..));
                let facts = conversion_facts(from, self.facts, ty);
                let mut direct = inner.to(ty);
                if is_new && facts.proven && self.facts.proven {
                    direct.facts = facts;
                } else if facts.proven {
                    direct.facts.fits_i32 |= facts.fits_i32;
                    direct.facts.non_negative |= facts.non_negative;
                }
                direct
            }
            kind => {
                let facts = conversion_facts(from, self.facts, ty);
                Expr { wide: self.wide, facts, ..Expr::new(ExprKind::Convert(Box::new(Expr { kind, ..self })), ty) }
            }
        }
    }

    /// The same, or a fault at `site`.
    pub fn requiring(self, requirement: Requirement, site: SiteId) -> Expr {
        let ty = self.ty;
        Expr::new(ExprKind::Require(requirement, site, Box::new(self)), ty)
    }

    pub fn marked(self, mark: Mark) -> Expr {
        Expr { mark, ..self }
    }

    /// The same, known to be right in its plain C form.
    pub fn proven(mut self) -> Expr {
        self.facts.proven = true;
        self
    }

    /// A sum of integers that cannot overflow, such as an id or an address.
    pub fn plus(self, other: Expr) -> Expr {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Expr::int(a + b, self.ty),
            (Some(0), _) => other,
            (_, Some(0)) => self,
            _ => Expr::binary(BinaryOp::Add, self, other).proven(),
        }
    }

    /// A difference of integers that cannot overflow.
    pub fn minus(self, other: Expr) -> Expr {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Expr::int(a - b, self.ty),
            (_, Some(0)) => self,
            _ => Expr::binary(BinaryOp::Subtract, self, other).proven(),
        }
    }

    /// A product of integers that cannot overflow.
    pub fn times(self, other: Expr) -> Expr {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Expr::int(a.wrapping_mul(b), self.ty),
            (Some(1), _) => other,
            (_, Some(1)) => self,
            (Some(0), _) if other.is_stable() => self,
            _ => Expr::binary(BinaryOp::Multiply, self, other).proven(),
        }
    }
}

/// What is known of a value with these facts once it is converted.
fn conversion_facts(from: DType, facts: Facts, to: DType) -> Facts {
    let fits_i32 = facts.fits_i32 || keeps_values(from, DType::I32);
    let non_negative = facts.non_negative || from.is_unsigned() || from == DType::Bool;
    let holds_31_bits = to.size() >= 4 && (to.is_signed() || non_negative);
    let kept = to.is_integer()
        && from.limits().is_some()
        && (keeps_values(from, to) || fits_i32 && holds_31_bits || non_negative && to == DType::U64);
    if kept { Facts { non_negative, fits_i32, proven: true, ..Facts::default() } } else { Facts::default() }
}

/// Whether every value of `from` is a value of `to`.
pub fn keeps_values(from: DType, to: DType) -> bool {
    match (from.limits(), to.limits()) {
        (Some((low, high)), Some((least, most))) => least <= low && high <= most,
        (Some(_), None) => from.size() < to.part().size(),
        (None, Some(_)) => false,
        (None, None) => from.part().size() <= to.part().size() && (to.is_complex() || !from.is_complex()),
    }
}
