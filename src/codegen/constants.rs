//! Constants in readable source: a macro for each name, and the formulas that are made of them.
//!
//! A formula is printed only if C, with its own types, works out the very value that Python did.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::dialect::Dialect;
use super::expr::{Binding, Text, operator};
use super::literal;
use super::names::{Namer, Usage, safe};
use crate::diagnostic::Span;
use crate::dtype::DType::{self, Bool, F32, F64, I32, I64};
use crate::ir::*;

/// Names that are built on one another more deeply than this are given as numbers.
const DEEPEST: usize = 16;

struct Macro {
    constant: Arc<Constant>,
    ty: DType,
    /// Set once the source is known to need it.
    definition: Option<Definition>,
}

struct Definition {
    name: String,
    text: String,
    has_call: bool,
}

/// A constant as C has it.
#[derive(Clone)]
pub struct Spelled {
    pub text: Text,
    value: Literal,
    /// It cannot initialise a static array.
    pub has_call: bool,
}

pub struct Constants {
    dialect: &'static Dialect,
    macros: Vec<Macro>,
    /// The positions of those that are defined, each after those that it names.
    order: Vec<usize>,
    /// The places in the Python whose reading of a name the source still has.
    kept: FxHashSet<Span>,
}

/// Visits the names in a literal's formula, but not those in their definitions.
fn each_name<'a>(literal: &'a Expr, visit: &mut impl FnMut(&'a Arc<Constant>, Option<Span>)) {
    match literal.formula() {
        Some(Formula::Named(constant, read)) => visit(constant, *read),
        Some(Formula::Computed(operation)) => operation.each_child(&mut |operand| each_name(operand, visit)),
        Some(Formula::Item { of, .. }) => each_name(&of.value, visit),
        Some(Formula::Hexadecimal | Formula::Position(_)) | None => {}
    }
}

impl Constants {
    pub fn none(dialect: &'static Dialect) -> Constants {
        Constants { dialect, macros: Vec::new(), order: Vec::new(), kept: FxHashSet::default() }
    }

    /// Gives macros to the names in these literals.
    pub fn define(&mut self, literals: &[&Expr], globals: &mut Namer) {
        literals.iter().for_each(|literal| self.choose_types(literal, 0));
        literals.iter().for_each(|literal| self.define_names_in(literal, globals));
    }

    fn position(&self, constant: &Constant) -> Option<usize> {
        self.macros.iter().position(|known| *known.constant == *constant)
    }

    /// A name has one type. It starts as an `int` or as the type of its first use, and is widened if a use needs that.
    fn choose_types(&mut self, literal: &Expr, depth: usize) {
        let mut names = Vec::new();
        each_name(literal, &mut |constant, _| names.extend((depth < DEEPEST).then_some(constant)));
        for constant in &names {
            let Constant { value, .. } = &***constant;
            let holds = |ty: DType| value.clone().to(ty).as_literal() == value.as_literal();
            let ty = match value.ty {
                Bool => Bool,
                ty if ty.is_float() => F32,
                ty => [I32, literal.ty].into_iter().find(|&ty| ty.is_integer() && holds(ty)).unwrap_or(ty),
            };
            if self.position(constant).is_none() {
                self.macros.push(Macro { constant: Arc::clone(constant), ty, definition: None });
                self.choose_types(&value.clone().to(ty), depth + 1);
            }
        }
        if literal.ty == F64 || literal.ty == F32 && self.spell_in(literal, F32).is_none() {
            let positions = Vec::from_iter(names.into_iter().filter_map(|constant| self.position(constant)));
            for at in positions {
                let value = self.macros[at].constant.value.clone();
                if (self.macros[at].ty, value.ty) == (F32, F64) {
                    self.macros[at].ty = F64;
                    self.choose_types(&value, depth + 1);
                }
            }
        }
    }

    fn define_names_in(&mut self, literal: &Expr, globals: &mut Namer) {
        if self.spell(literal).is_none() {
            return;
        }
        each_name(literal, &mut |constant, read| {
            self.kept.extend(read);
            let Some(at) = self.position(constant).filter(|&at| self.macros[at].definition.is_none()) else { return };
            let value = constant.value.clone().to(self.macros[at].ty);
            self.define_names_in(&value, globals);
            let hexadecimal = value.formula().is_some_and(Formula::is_hexadecimal);
            let Spelled { mut text, has_call, .. } =
                self.spell(&value).unwrap_or_else(|| self.number(&value, value.ty, hexadecimal));
            if text.ty != value.ty && value.ty != Bool {
                text = text.cast(self.dialect, value.ty);
            }
            let name = globals.take(safe(&constant.name, Usage::Constant, false), None, None);
            self.macros[at].definition = Some(Definition { name, text: text.at_least(Binding::Atom), has_call });
            self.order.push(at);
        });
    }

    fn defined(&self) -> impl Iterator<Item = (&Constant, &Definition)> {
        self.order.iter().filter_map(|&at| Some((&*self.macros[at].constant, self.macros[at].definition.as_ref()?)))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.defined().map(|(_, definition)| &definition.name)
    }

    /// `reads` has every place at which the Python reads a named constant.
    pub fn definitions(&self, reads: &[&(Name, Span)]) -> String {
        let line = |(constant, Definition { name, text, .. }): (&Constant, &Definition)| {
            let is_built_in = reads.iter().any(|(read, span)| *read == constant.name && !self.kept.contains(span));
            let warning = if is_built_in { "  // Fixed: the code was also shaped by this value." } else { "" };
            format!("#define {name} {text}{warning}")
        };
        Vec::from_iter(self.defined().map(line)).join("\n")
    }

    /// A literal by its formula, in a type that C converts to its value.
    pub fn spell(&self, literal: &Expr) -> Option<Spelled> {
        let in_single = (literal.ty == F32).then(|| self.spell_in(literal, F32)).flatten();
        match in_single {
            Some(spelled) if spelled.text.ty != F64 => Some(spelled),
            _ => self.spell_in(literal, F64),
        }
    }

    /// `float` is the type of the floats that are written out in it.
    fn spell_in(&self, literal: &Expr, float: DType) -> Option<Spelled> {
        literal.formula().filter(|formula| !formula.is_number())?;
        let spelled = self.operand(literal, float, literal.ty.is_float())?;
        let is_same = match (spelled.value, literal.ty.is_float()) {
            (Literal::Int(_), false) => Some(spelled.value) == literal.as_literal(),
            (Literal::Float(_), false) => false,
            (_, true) => Some(spelled.value.converted(literal.ty)) == literal.as_literal(),
        };
        is_same.then_some(spelled)
    }

    fn number(&self, literal: &Expr, ty: DType, hexadecimal: bool) -> Spelled {
        let value = literal.as_literal().expect("a formula is made of literals").converted(ty);
        Spelled { text: literal::text(value, ty, self.dialect, hexadecimal), value, has_call: false }
    }

    fn operand(&self, literal: &Expr, float: DType, meets_float: bool) -> Option<Spelled> {
        let own = if literal.facts.fits_i32 && literal.ty != Bool { I32 } else { literal.ty };
        match literal.formula() {
            Some(Formula::Named(constant, _)) => {
                let Macro { ty, definition, .. } = &self.macros[self.position(constant)?];
                let (name, has_call) = definition.as_ref().map_or(("", false), |own| (&own.name, own.has_call));
                let value = constant.value.as_literal()?.converted(*ty);
                Some(Spelled { text: Text::new(name.into(), Binding::Atom, *ty), value, has_call })
            }
            Some(Formula::Computed(operation)) => self.operation(operation, float),
            Some(formula @ Formula::Item { of, .. }) if !formula.is_number() => {
                self.operand(&of.value, float, meets_float)
            }
            _ if meets_float => Some(self.number(literal, float, false)),
            formula => Some(self.number(literal, own, formula.is_some_and(Formula::is_hexadecimal))),
        }
    }

    fn operation(&self, operation: &Expr, float: DType) -> Option<Spelled> {
        let is_float = operation.ty.is_float();
        let operand = |literal: &Expr| self.operand(literal, float, is_float);
        let widened = |own: Spelled, ty: DType| Spelled {
            value: own.value.converted(ty),
            text: if own.text.ty == ty { own.text } else { own.text.cast(self.dialect, ty) },
            ..own
        };
        match &operation.kind {
            ExprKind::Binary(op, pair) => {
                let (left, right) = (operand(&pair[0])?, operand(&pair[1])?);
                let has_float = left.text.ty.is_float() || right.text.ty.is_float();
                let left = if is_float && !has_float { widened(left, float) } else { left };
                let wide = if operation.ty.is_unsigned() { operation.ty } else { I64 };
                let wider = || match pair[0].as_bare_int() {
                    Some(_) => self.number(&pair[0], wide, false),
                    None => widened(left.clone(), wide),
                };
                binary(*op, &left, &right).or_else(|| binary(*op, &(!is_float).then(wider)?, &right))
            }
            ExprKind::Unary(op, inner) => {
                let inner = operand(inner)?;
                let (symbol, value) = match (op, inner.value) {
                    (UnaryOp::Negate, Literal::Float(value)) => ("-", Literal::Float(-value)),
                    (UnaryOp::Negate, Literal::Int(value)) => ("-", Literal::Int(-value)),
                    (UnaryOp::Invert, Literal::Int(value)) => ("~", Literal::Int(!value)),
                    _ => return None,
                };
                let ty = inner.text.ty;
                let text = Text::new(format!("{symbol}{}", inner.text.at_least(Binding::Atom)), Binding::Prefix, ty);
                (value.converted(ty) == value).then_some(Spelled { text, value, ..inner })
            }
            // Every language rounds this one correctly, in `double`.
            ExprKind::Math(function, operands) if **function == math::SQRT && float == F64 => {
                let inner = widened(operand(&operands[0])?, F64);
                let Literal::Float(value @ 0.0..) = inner.value else { return None };
                let text = Text::new(format!("sqrt({})", inner.text.code), Binding::Atom, F64);
                Some(Spelled { text, value: Literal::Float(value.sqrt()), has_call: true })
            }
            _ => None,
        }
    }
}

/// `left op right`, unless C would overflow or give it another meaning.
fn binary(op: BinaryOp, left: &Spelled, right: &Spelled) -> Option<Spelled> {
    use BinaryOp::*;
    let is_shift = matches!(op, ShiftLeft | ShiftRight);
    let ty = if is_shift { left.text.ty } else { left.text.ty.common_in_c(right.text.ty) };
    let (op, value) = match (left.value.converted(ty), right.value.converted(ty)) {
        (Literal::Float(a), Literal::Float(b)) => {
            let at = [Add, Subtract, Multiply, Divide].iter().position(|&known| known == op)?;
            (op, Literal::Float([a + b, a - b, a * b, a / b][at]).converted(ty))
        }
        (Literal::Int(a), Literal::Int(b)) if [Literal::Int(a), Literal::Int(b)] == [left.value, right.value] => {
            let (op, value) = match op {
                Add => (op, a + b),
                Subtract => (op, a - b),
                Multiply => (op, a.checked_mul(b)?),
                Divide | FloorDivide if a >= 0 && b > 0 => (Divide, a / b),
                Remainder | Modulo if a >= 0 && b > 0 => (Remainder, a % b),
                ShiftLeft if a >= 0 && (0..ty.bits().into()).contains(&b) => (op, a << b),
                ShiftRight if (0..ty.bits().into()).contains(&b) => (op, a >> b),
                BitAnd => (op, a & b),
                BitOr => (op, a | b),
                BitXor => (op, a ^ b),
                _ => return None,
            };
            (op, Some(Literal::Int(value)).filter(|value| value.converted(ty) == *value)?)
        }
        _ => return None,
    };
    let text = Text::binary(left.text.clone(), operator(op), right.text.clone(), ty);
    let is_finite = !matches!(value, Literal::Float(value) if !value.is_finite());
    is_finite.then_some(Spelled { text, value, has_call: left.has_call || right.has_call })
}
