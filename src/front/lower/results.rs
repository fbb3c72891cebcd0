//! What a helper gives back: its result, and then each object among its arguments that it has changed.

use rustc_hash::FxHashMap;
use rustpython_parser::ast;

use super::flow::Slot;
use super::function::Role;
use super::lowerer::{Lowerer, Res};
use super::objects::tensors::check_tensor_shape;
use super::passing::Lent;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::source::syntax;
use crate::front::types::compound::Type;
use crate::front::types::geometry::constant_shape;
use crate::front::types::identity::{Identity, Token};
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::{Class, Typing};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::Frame;
use crate::ir::*;
use crate::signature::ParamType;

/// The type of what a helper returns.
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    Scalar(Class),
    Tuple(Vec<Returned>),
    Object(Form, Vec<Returned>, Identity),
    /// A view of one of its parameters.
    Array(Frame),
    Fixed(Value),
}

impl Returned {
    /// If the type says all that there is to know of a result.
    pub fn declared(ty: &Type) -> Option<Returned> {
        match ty {
            Type::Tuple(items) => items.iter().map(Returned::declared).collect::<Option<_>>().map(Returned::Tuple),
            _ => ty.as_scalar().map(Returned::Scalar),
        }
    }

    fn join(&self, other: &Returned, typing: Typing) -> Option<Returned> {
        let each = |a: &[Returned], b: &[Returned]| {
            (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| a.join(b, typing)).collect::<Option<_>>())?
        };
        match (self, other) {
            (Returned::Scalar(a), Returned::Scalar(b)) => a.join(*b).or(typing.last_resort()).map(Returned::Scalar),
            (Returned::Tuple(a), Returned::Tuple(b)) => each(a, b).map(Returned::Tuple),
            (Returned::Object(form, a, identity), Returned::Object(same, b, theirs)) if form == same => {
                Some(Returned::Object(form.clone(), each(a, b)?, identity.join(theirs)))
            }
            (Returned::Array(a), Returned::Array(b)) if a.is_like(b) => {
                let mut either = a.clone();
                either.widen(b);
                Some(Returned::Array(either))
            }
            _ if self == other => Some(self.clone()),
            (Returned::Fixed(Value::Scalar(constant)), other) | (other, Returned::Fixed(Value::Scalar(constant))) => {
                other.join(&Returned::Scalar(constant.class().at_run_time()), typing)
            }
            _ => None,
        }
    }

    /// Those of the numbers that carry it.
    pub fn classes(&self) -> Vec<Class> {
        match self {
            Returned::Scalar(class) => vec![*class],
            Returned::Tuple(items) | Returned::Object(_, items, _) => {
                items.iter().flat_map(Returned::classes).collect()
            }
            Returned::Array(frame) => vec![Class::sized(I64); frame.unknowns().len()],
            Returned::Fixed(_) => Vec::new(),
        }
    }

    /// The type of each number and each array in it, in order. `class_of` says how the host sees a number.
    pub fn leaves(&self, class_of: &impl Fn(Class) -> Class) -> Vec<ParamType> {
        match self {
            Returned::Scalar(class) => vec![class_of(*class).as_type()],
            Returned::Tuple(items) | Returned::Object(_, items, _) => {
                items.iter().flat_map(|item| item.leaves(class_of)).collect()
            }
            Returned::Array(frame) => vec![ParamType::Array { dtype: frame.array.dtype, rank: frame.axes.len() }],
            Returned::Fixed(_) => Vec::new(),
        }
    }

    pub fn has_views(&self) -> bool {
        match self {
            Returned::Tuple(items) | Returned::Object(_, items, _) => items.iter().any(Returned::has_views),
            _ => matches!(self, Returned::Array(_)),
        }
    }
}

/// One of the two things that a helper gives back.
#[derive(Clone, Default)]
pub struct Outcome {
    /// What `return` converts to: the annotation, or else what the last pass found.
    pub assumed: Option<Returned>,
    /// The join of what this pass has returned, and the first place that returned it.
    pub found: Option<(Returned, Span)>,
}

#[derive(Clone, Default)]
pub struct Results {
    pub role: Role,
    pub value: Outcome,
    pub changes: Outcome,
    /// The slots that keep hold of the objects that it changes, in the order of their numbers.
    pub changed: Vec<Slot>,
    pub annotation: Option<Type>,
    pub gives_a_value: bool,
    /// The caller drops the result, so a path that has none is no fault.
    pub is_ignored: bool,
    pub may_lack_value: bool,
    /// A `return` gave nothing before it was known that others give something.
    pub returned_blind: bool,
}

/// What a caller makes of a helper's results.
pub struct Receipt<'c> {
    /// Those of the objects among its arguments.
    pub passed: Vec<Identity>,
    pub arrays: &'c [Lent],
    pub vars: Vec<VarId>,
    /// The caller's token for each object that the helper made.
    pub made: FxHashMap<Token, Token>,
    pub span: Span,
}

impl Lowerer<'_, '_> {
    pub fn return_statement(&mut self, value: Option<&ast::Expr>) -> Res<()> {
        let Some(expr) = value.filter(|value| !syntax::is_none(value)) else { return self.return_nothing() };
        let (span, annotation) = (self.span_of(expr), self.results.annotation.clone());
        let mut value = self.expr_for(expr, annotation.as_ref().is_some_and(Type::is_integer))?;
        if value == Value::None {
            return self.return_nothing();
        }
        if self.results.role != Role::Helper {
            return Err(Diagnostic::new(span, "a kernel cannot return a value")
                .help("write it to an array that the kernel is given, or make this a `pk.function`, which runs on the CPU")
                .into());
        }
        let declared = annotation.as_ref().and_then(Returned::declared);
        if let Some(ty) = annotation.filter(|_| declared.is_none()) {
            value = self.fit(value, &ty, "the result", span)?;
        }
        // A caller can fuse what one `return` gives with its own arithmetic.
        let can_stay_lazy = self.is_in_whole_library() || self.definition_passes(|def| syntax::count_returns(def) == 1);
        if self.is_host() && (self.session.is_at_entry() || !can_stay_lazy) {
            self.store_lazies(&mut value, span)?;
        }
        let mut values = Vec::new();
        match declared {
            Some(declared) => self.convert_result(value, &declared, span, &mut values)?,
            None => self.give(value, |results| &mut results.value, span, &mut values)?,
        }
        self.emit_return(values)
    }

    /// Where other paths give a value, CPython would give `None` and fail in the caller.
    pub fn return_nothing(&mut self) -> Res<()> {
        let mut zeros = Vec::new();
        if let Some(returned) = self.results.value.assumed.as_ref().filter(|_| self.results.gives_a_value) {
            zeros.extend(returned.classes().into_iter().map(|class| Expr::zero(class.dtype)));
            self.results.may_lack_value = true;
            if !self.results.is_ignored {
                let site = self.site(self.span, SiteKind::MissingReturn(self.function.name.clone()));
                self.emit(StmtKind::Fault(site, Vec::new()));
            }
        } else {
            self.results.returned_blind = true;
        }
        self.emit_return(zeros)
    }

    fn emit_return(&mut self, mut values: Vec<Expr>) -> Res<()> {
        if !self.results.changed.is_empty() {
            let (span, slots) = (self.span, self.results.changed.clone());
            let objects = slots.into_iter().map(|slot| self.local(slot, span)).collect::<Res<_>>()?;
            self.give(Value::Tuple(objects), |results| &mut results.changes, span, &mut values)?;
        }
        self.emit(StmtKind::Return(values));
        Ok(())
    }

    fn give(
        &mut self,
        mut value: Value,
        outcome: fn(&mut Results) -> &mut Outcome,
        span: Span,
        values: &mut Vec<Expr>,
    ) -> Res<()> {
        let own = self.returned_type(&mut value, span)?;
        let (typing, outcome) = (self.scope.spelling.typing, outcome(&mut self.results));
        let (joined, first) = match outcome.found.clone() {
            Some((earlier, first)) => {
                let error = Diagnostic::new(span, "no one type holds both this result and an earlier one")
                    .label(first, "the earlier result");
                let error = if own.has_views() {
                    error.help("return both from one place, as in `return a if c else b`")
                } else {
                    error
                };
                (earlier.join(&own, typing).ok_or(error)?, first)
            }
            None => (own, span),
        };
        outcome.found = Some((joined.clone(), first));
        let wanted = outcome.assumed.get_or_insert(joined).clone();
        self.convert_result(value, &wanted, span, values)
    }

    /// An array that would not outlive the call becomes a tensor, if it can.
    fn returned_type(&mut self, value: &mut Value, span: Span) -> Res<Returned> {
        if value.is_numeric_array() && value.views().iter().any(|view| !view.is_argument) {
            let shape = constant_shape(&self.shape_of(value)).filter(|shape| check_tensor_shape(shape, span).is_ok());
            let error = Diagnostic::new(span, "a function cannot return an array that it has made, unless it is small");
            *value =
                self.all_elements(value.clone(), &shape.ok_or(error.help("pass the array in, and write to it"))?)?;
            self.identify(value, span);
        }
        let in_lazy = value.is_lazy() && self.is_host();
        let item = |item: &mut Value| {
            Self::as_constant(item).filter(|_| in_lazy).map_or_else(|| self.returned_type(item, span), Ok)
        };
        let items = value.parts_mut().iter_mut().map(item).collect::<Res<_>>()?;
        Ok(match value {
            _ if self.is_in_whole_library()
                && let Some(constant) = Self::as_constant(value) =>
            {
                constant
            }
            // What the caller gets is no longer written in its own code.
            Value::Scalar(scalar) => Returned::Scalar(scalar.class().at_run_time()),
            Value::Tuple(_) => Returned::Tuple(items),
            Value::Object(Object { form, identity, .. }) => {
                Returned::Object(form.away_from_home(), items, identity.clone())
            }
            Value::Array(view) => Returned::Array(view.frame()),
            Value::Declared(_) => return Err(Diagnostic::new(span, "a function cannot return a declaration").into()),
            fixed => Returned::Fixed(fixed.clone()),
        })
    }

    fn as_constant(value: &Value) -> Option<Returned> {
        let Value::Scalar(Scalar { ty, .. }) = value else { return None };
        Some(Returned::Fixed(Scalar { expr: ty.known.as_ref()?.to_expr(ty.class.dtype, None), ty: ty.clone() }.into()))
    }

    fn convert_result(&mut self, value: Value, wanted: &Returned, span: Span, values: &mut Vec<Expr>) -> Res<()> {
        match (value, wanted) {
            (Value::Scalar(scalar), Returned::Scalar(class)) => {
                values.push(self.assigned_as(scalar, *class, span)?.expr)
            }
            (Value::Tuple(items), Returned::Tuple(types))
            | (Value::Object(Object { items, .. }), Returned::Object(_, types, _))
                if items.len() == types.len() =>
            {
                items
                    .into_iter()
                    .zip(types)
                    .try_for_each(|(item, wanted)| self.convert_result(item, wanted, span, values))?
            }
            (Value::Array(view), Returned::Array(frame)) if view.frame().is_like(frame) => {
                let numbers = view.numbers();
                values.extend(frame.unknowns().into_iter().map(|at| numbers[at].clone()));
            }
            (value, Returned::Fixed(fixed)) if value == *fixed => {}
            (value, _) if Self::as_constant(&value).as_ref() == Some(wanted) => self.discard(value),
            (other, _) => {
                return Err(
                    Diagnostic::new(span, format!("{} is not what this function returns", other.describe())).into()
                );
            }
        }
        Ok(())
    }

    /// The value that a call leaves in new variables.
    pub fn receive_result(&mut self, returned: &Returned, receipt: &mut Receipt) -> Value {
        let mut variable = |lowerer: &mut Self, class: Class| {
            let var = lowerer.function.add_var("result", class.dtype);
            lowerer.function.vars[var.0].is_temporary = true;
            receipt.vars.push(var);
            lowerer.function.read(var)
        };
        match returned {
            Returned::Scalar(class) => Scalar::new(variable(self, *class), *class).into(),
            Returned::Array(frame) => {
                let unknowns = returned.classes().into_iter().map(|class| variable(self, class)).collect();
                Value::Array(receipt.arrays[frame.id.0].seen_through(frame.clone().filled(unknowns)))
            }
            Returned::Tuple(items) => {
                Value::Tuple(items.iter().map(|item| self.receive_result(item, receipt)).collect())
            }
            Returned::Object(form, items, identity) => Value::Object(Object {
                form: form.clone(),
                identity: self.identity_in_caller(identity, receipt),
                items: items.iter().map(|item| self.receive_result(item, receipt)).collect(),
            }),
            Returned::Fixed(value) => value.clone(),
        }
    }

    fn identity_in_caller(&mut self, own: &Identity, receipt: &mut Receipt) -> Identity {
        let mut identity = Identity { is_view: own.is_view, ..Identity::default() };
        for &token in &own.tokens {
            let same = match token {
                Token::Passed(number) => receipt.passed[number].clone(),
                Token::Outside => Identity::of(token),
                Token::Latest(..) | Token::Earlier(..) => {
                    let made = *receipt.made.entry(token).or_insert_with(|| self.new_token(receipt.span));
                    // Several objects may have that token, so none is surely another.
                    Identity { is_view: matches!(token, Token::Earlier(..)), ..Identity::of(made) }
                }
            };
            identity = if own.tokens.len() == 1 && !own.is_view { same } else { identity.join(&same) };
        }
        identity
    }
}
