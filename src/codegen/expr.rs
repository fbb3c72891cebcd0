//! Expressions, with the brackets and casts that C needs and the few more that a reader does.

use super::dialect::Dialect;
use super::literal;
use super::printer::Printer;
use super::templates;
use crate::dtype::DType::{self, Bool, F32, F64, I32};
use crate::ir::*;
use crate::options::Backend;

/// How tightly an expression binds, the loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Choice,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Atom,
}

#[derive(Clone)]
pub struct Text {
    pub code: String,
    binding: Binding,
    /// Its type in C, after the integer promotions.
    pub ty: DType,
}

impl Text {
    pub fn new(code: String, binding: Binding, ty: DType) -> Text {
        Text { code, binding, ty: if ty.size() < 4 { I32 } else { ty } }
    }

    /// In brackets, unless it binds at least this tightly.
    pub fn at_least(self, binding: Binding) -> String {
        if self.binding >= binding { self.code } else { format!("({})", self.code) }
    }

    pub fn cast(self, dialect: &Dialect, ty: DType) -> Text {
        Text::new(format!("({}){}", dialect.scalar(ty), self.at_least(Binding::Prefix)), Binding::Prefix, ty)
    }

    /// `left op right`. Compilers warn of bit operators that mix with others without brackets, and readers agree.
    pub fn binary(left: Text, (symbol, binding): (&str, Binding), right: Text, ty: DType) -> Text {
        let on_right = if binding == Binding::Sum { Binding::Product } else { Binding::Prefix };
        let on_left = if matches!(binding, Binding::Sum | Binding::Product) { binding } else { Binding::Prefix };
        Text::new(format!("{} {symbol} {}", left.at_least(on_left), right.at_least(on_right)), binding, ty)
    }
}

pub fn operator(op: BinaryOp) -> (&'static str, Binding) {
    use BinaryOp::*;
    match op {
        Add => ("+", Binding::Sum),
        Subtract => ("-", Binding::Sum),
        Multiply => ("*", Binding::Product),
        Divide => ("/", Binding::Product),
        Remainder => ("%", Binding::Product),
        ShiftLeft => ("<<", Binding::Shift),
        ShiftRight => (">>", Binding::Shift),
        BitAnd => ("&", Binding::Bitwise),
        BitOr => ("|", Binding::Bitwise),
        BitXor => ("^", Binding::Bitwise),
        Min => ("min", Binding::Atom),
        Max => ("max", Binding::Atom),
        other => unreachable!("{other:?} is legalised before printing"),
    }
}

impl Printer<'_> {
    /// With exactly its type, or `int` for a narrower one.
    pub fn exact(&mut self, expr: &Expr) -> Text {
        let ty = expr.ty;
        if ty != Bool || expr.is_literal() {
            self.file.types.insert(ty);
        }
        let atom = |code: String| Text::new(code, Binding::Atom, ty);
        match &expr.kind {
            ExprKind::Literal(..) => {
                let [exact, _] = self.constant(expr, false);
                exact
            }
            ExprKind::Var(var) if self.function.vars[var.0].is_pointer => {
                Text::new(format!("*{}", self.vars[var.0]), Binding::Prefix, ty)
            }
            ExprKind::Var(var) => atom(self.vars[var.0].clone()),
            ExprKind::Load(place) => atom(self.place(place)),
            ExprKind::Address(place) => Text::new(self.address(place), Binding::Prefix, ty),
            ExprKind::Hardware(query, axis) => atom(self.file.dialect.hardware(*query, *axis)),
            ExprKind::Unary(UnaryOp::Real, operand) => atom(self.exact(operand).at_least(Binding::Atom) + ".re"),
            ExprKind::Unary(UnaryOp::Imaginary, operand) => atom(self.exact(operand).at_least(Binding::Atom) + ".im"),
            ExprKind::Unary(op, operand) => {
                let symbol = if *op == UnaryOp::Negate {
                    "-"
                } else if *op == UnaryOp::Not && !expr.wide {
                    "!"
                } else {
                    "~"
                };
                let operand = self.promoted(operand);
                let operand = if operand.code.starts_with(symbol) {
                    format!("({})", operand.code)
                } else {
                    operand.at_least(Binding::Prefix)
                };
                Text::new(format!("{symbol}{operand}"), Binding::Prefix, ty)
            }
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), pair) => {
                atom(self.overloaded(operator(*op).0, &pair[..]))
            }
            ExprKind::Binary(op, pair) => {
                let (symbol, binding) = operator(*op);
                let (left, right) =
                    self.operands(*op, &pair[0], &pair[1], false).expect("casts on both sides always do");
                let repeats =
                    matches!(&pair[0].kind, ExprKind::Binary(inner, _) if inner == op) && binding == Binding::Bitwise;
                let left = match left {
                    _ if repeats && left.binding == binding => Text { binding: Binding::Prefix, ..left },
                    _ if ty == Bool && left.code.starts_with('!') => Text { binding: Binding::Choice, ..left },
                    _ => left,
                };
                Text::binary(left, (symbol, binding), right, ty)
            }
            ExprKind::Compare(comparison, pair) => {
                let (left, right) = self.balanced(&pair[0], &pair[1], true);
                let [left, right] = [left, right].map(|side| {
                    if side.code.starts_with('!') { format!("({})", side.code) } else { side.at_least(Binding::Shift) }
                });
                Text::new(format!("{left} {} {right}", comparison.symbol()), Binding::Comparison, I32)
            }
            ExprKind::And(pair) => self.logical(pair, "&&", Binding::And),
            ExprKind::Or(pair) => self.logical(pair, "||", Binding::Or),
            ExprKind::Select(parts) => {
                let condition = self.exact(&parts[0]);
                let condition = if condition.binding == Binding::Bitwise {
                    format!("({})", condition.code)
                } else {
                    condition.at_least(Binding::Or)
                };
                let (then, otherwise) = self.balanced(&parts[1], &parts[2], true);
                Text::new(
                    format!("{condition} ? {} : {}", then.at_least(Binding::Or), otherwise.code),
                    Binding::Choice,
                    ty,
                )
            }
            ExprKind::Convert(inner) if expr.wide && (inner.ty.size() != ty.size() || inner.ty == F64) => atom(
                self.intrinsic(Intrinsic::Convert.of(ty).with(Suffix::Type(inner.ty)), std::slice::from_ref(inner)),
            ),
            ExprKind::Convert(inner) if expr.wide => {
                atom(format!("__builtin_convertvector({}, {})", self.exact(inner).code, self.type_name(ty, true)))
            }
            ExprKind::Convert(inner) => {
                let inner = self.exact(inner);
                self.cast(inner, ty)
            }
            ExprKind::Reinterpret(inner) if expr.wide => Text::new(
                format!("({}){}", self.type_name(ty, true), self.exact(inner).at_least(Binding::Prefix)),
                Binding::Prefix,
                ty,
            ),
            ExprKind::Reinterpret(inner) => atom(
                self.intrinsic(Intrinsic::Reinterpret.of(ty).with(Suffix::Type(inner.ty)), std::slice::from_ref(inner)),
            ),
            ExprKind::Complex(parts) => atom(self.intrinsic(Intrinsic::MakeComplex.of(ty), &parts[..])),
            ExprKind::Math(function, operands) => {
                let dialect = self.file.dialect;
                let prefix = if self.file.launched && dialect.backend == Backend::C { "__builtin_" } else { "" };
                let suffix = if operands[0].ty == F32 && !function.is_test() { dialect.single_suffix } else { "" };
                self.file.uses_math = true;
                atom(self.overloaded(&format!("{prefix}{}{suffix}", function.name), operands))
            }
            ExprKind::Call(callee, args) => match self.program.functions[callee.0].notation {
                Some(Notation::Operator(symbol)) => self.operation(symbol, args),
                _ => atom(self.call(*callee, args, &[])),
            },
            ExprKind::Compound(op, operands) => self.compound(expr, op, operands),
            ExprKind::Intrinsic(overload, operands) => atom(self.intrinsic(*overload, operands)),
            ExprKind::Extent(..)
            | ExprKind::Stride(..)
            | ExprKind::Query(_)
            | ExprKind::Index(..)
            | ExprKind::Require(..) => {
                unreachable!("{:?} is lowered before printing", expr.kind)
            }
        }
    }

    /// A literal with exactly its type, and then in any type that C converts to its value.
    fn constant(&mut self, expr: &Expr, hexadecimal: bool) -> [Text; 2] {
        let (ty, value, dialect) = (expr.ty, expr.as_literal().expect("it is a literal"), self.file.dialect);
        self.file.types.insert(ty);
        let is_as_written = !self.file.launched && !self.function.support;
        let hexadecimal = hexadecimal || is_as_written && expr.formula().is_some_and(Formula::is_hexadecimal);
        let spelled = is_as_written.then(|| self.file.constants.spell(expr)).flatten();
        match spelled.map(|spelled| spelled.text) {
            Some(text) if text.ty == ty || ty.size() < 4 && text.ty == I32 => [text.clone(), text],
            // Left to C, the operation around it would be done in `double`.
            Some(text) if (text.ty, ty) == (F64, F32) => [text.clone().cast(dialect, ty), text.cast(dialect, ty)],
            Some(text) => [text.clone().cast(dialect, ty), text],
            None => {
                let is_special = matches!(value, Literal::Float(value) if !value.is_finite());
                self.file.uses_math |= is_special;
                let bare = match ty {
                    _ if is_special => F32,
                    _ if ty.is_integer() && expr.as_int().is_some_and(|value| i32::try_from(value).is_ok()) => I32,
                    _ => ty,
                };
                [ty, bare].map(|ty| literal::text(value, ty, dialect, hexadecimal))
            }
        }
    }

    pub fn cast(&mut self, value: Text, ty: DType) -> Text {
        self.file.types.insert(ty);
        value.cast(self.file.dialect, ty)
    }

    /// The text, and then the text without a conversion that C would make by itself.
    fn forms(&mut self, expr: &Expr, hexadecimal: bool) -> [Text; 2] {
        match &expr.kind {
            _ if expr.wide => {}
            ExprKind::Convert(inner)
                if inner.ty.limits().is_some() && (expr.ty.size() >= 4 || expr.facts.proven)
                    || inner.ty == F32 && expr.ty == F64 =>
            {
                let bare = self.exact(inner);
                return [if bare.ty == expr.ty { bare.clone() } else { self.cast(bare.clone(), expr.ty) }, bare];
            }
            ExprKind::Literal(..) => return self.constant(expr, hexadecimal),
            _ => {}
        }
        let text = self.exact(expr);
        [text.clone(), text]
    }

    fn promoted(&mut self, expr: &Expr) -> Text {
        let [text, _] = self.forms(expr, false);
        text
    }

    /// Where C converts it to its type anyway: assigned, passed, returned or used as an index.
    pub fn converted(&mut self, expr: &Expr) -> String {
        self.operand(expr).code
    }

    /// The same, for an overloaded operator.
    pub fn operand(&mut self, expr: &Expr) -> Text {
        let [_, bare] = self.forms(expr, false);
        bare
    }

    /// Two operands of one type, with the fewest casts that still have C compute in that type.
    fn balanced(&mut self, a: &Expr, b: &Expr, compares: bool) -> (Text, Text) {
        self.choose_forms(a, b, compares, false, false).expect("casts on both sides always do")
    }

    /// With `bare_left` there may be no cast on the left, as in `x += y`.
    pub fn operands(&mut self, op: BinaryOp, a: &Expr, b: &Expr, bare_left: bool) -> Option<(Text, Text)> {
        if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            let ([left, bare], [_, count]) = (self.forms(a, false), self.forms(b, false));
            return (!bare_left || left.code == bare.code).then_some((left, count));
        }
        self.choose_forms(a, b, false, operator(op).1 == Binding::Bitwise, bare_left)
    }

    fn choose_forms(
        &mut self,
        a: &Expr,
        b: &Expr,
        compares: bool,
        hexadecimal: bool,
        bare_left: bool,
    ) -> Option<(Text, Text)> {
        let (left, right) = (self.forms(a, hexadecimal), self.forms(b, hexadecimal));
        let wanted = left[0].ty;
        // A signed operand that turns unsigned by itself surprises readers of a comparison.
        let surprises =
            |expr: &Expr, text: &Text| compares && wanted.is_unsigned() && text.ty.is_signed() && !expr.is_literal();
        let is_right = |&(l, r): &(usize, usize)| {
            (l, r) == (0, 0)
                || left[l].ty.common_in_c(right[r].ty) == wanted && !surprises(a, &left[l]) && !surprises(b, &right[r])
        };
        let preferred = if bare_left || a.is_literal() {
            [(1, 1), (1, 0), (0, 1), (0, 0)]
        } else {
            [(1, 1), (0, 1), (1, 0), (0, 0)]
        };
        let (l, r) = preferred.into_iter().find(is_right).filter(|&(l, _)| !bare_left || l == 1)?;
        Some((left[l].clone(), right[r].clone()))
    }

    fn logical(&mut self, pair: &[Expr; 2], symbol: &str, binding: Binding) -> Text {
        let [left, right] = pair.each_ref().map(|operand| {
            let text = self.exact(operand);
            if text.binding == binding { text.code } else { text.at_least(Binding::Comparison) }
        });
        Text::new(format!("{left} {symbol} {right}"), binding, I32)
    }

    /// A call that picks its function by the exact types of its operands.
    pub fn overloaded(&mut self, name: &str, operands: &[Expr]) -> String {
        let operands: Vec<_> = operands.iter().map(|operand| self.exact(operand).code).collect();
        format!("{name}({})", operands.join(", "))
    }

    pub fn intrinsic(&mut self, overload: Overload, operands: &[Expr]) -> String {
        if !self.file.intrinsics.contains(&overload) {
            self.file.intrinsics.push(overload);
        }
        let state = templates::takes_state(overload.intrinsic).then(|| "pk".to_owned());
        let operands: Vec<_> =
            state.into_iter().chain(operands.iter().map(|operand| self.converted(operand))).collect();
        format!("{}({})", templates::identifier(overload), operands.join(", "))
    }

    pub fn call(&mut self, callee: FuncId, args: &[Arg], results: &[VarId]) -> String {
        let state = (self.file.stateful && !self.program.functions[callee.0].support).then(|| "pk".to_owned());
        let mut texts: Vec<_> = state.into_iter().collect();
        for arg in args {
            texts.push(match arg {
                Arg::Value(value) => self.converted(value),
                Arg::Array(place) | Arg::Tail(place) => self.address(place),
            });
        }
        texts.extend(results.iter().map(|result| format!("&{}", self.vars[result.0])));
        format!("{}({})", self.callees[callee.0], texts.join(", "))
    }

    pub fn place(&mut self, place: &Place) -> String {
        let mut text = self.arrays[place.array.0].clone();
        let array = &self.function.arrays[place.array.0];
        for index in place.indices.iter().take(array.indices()) {
            text += &format!("[{}]", self.index(index));
        }
        self.within(text, place)
    }

    pub fn index(&mut self, index: &Expr) -> String {
        // Only a conversion that keeps the value may go, since any integer type can be an index. `char` draws a warning.
        let is_kept = !matches!(&index.kind, ExprKind::Convert(inner) if inner.ty == DType::I8 || !index.facts.proven && !keeps_values(inner.ty, index.ty));
        if is_kept { self.converted(index) } else { self.exact(index).code }
    }

    fn address(&mut self, place: &Place) -> String {
        let array = &self.function.arrays[place.array.0];
        let is_row = place.indices.len() < array.indices();
        if is_row { self.place(place) } else { format!("&{}", self.place(place)) }
    }
}
