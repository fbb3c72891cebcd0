//! What can be looped over. Each has a length, and an item at any position below that.

use rustpython_parser::ast;

use super::call::Arguments;
use super::kept::Kept;
use super::lowerer::{Fail, Lowerer, Res};
use super::ranges::Range;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::library::vocabulary::{Builtin, Looping};
use crate::front::types::constant::Const;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

/// Its parts have been evaluated, and nothing that a loop's body does can change its length.
#[derive(Clone)]
pub enum Iterable {
    Range(Box<Range>),
    /// With its length.
    Array(Kept, Expr),
    /// A tuple or a list, with its length.
    Items(Kept, usize),
    /// The function, and the `Zip` of its arguments.
    Map(Kept, Box<Iterable>),
    /// With its first count.
    Enumerate(Box<Iterable>, Scalar),
    /// With where it faults on unequal lengths, if it is strict.
    Zip(Vec<Iterable>, Option<SiteId>),
    Reversed(Box<Iterable>),
    /// The last part moves fastest.
    Product(Vec<Iterable>),
}

fn refuse<T>(span: Span, message: &str) -> Res<T> {
    Err(Diagnostic::new(span, message).into())
}

impl Iterable {
    /// How many items it has, if that is a constant.
    pub fn known_length(&self) -> Option<usize> {
        match self {
            Iterable::Range(range) => range.known_length(),
            Iterable::Array(_, length) => length.as_int().map(|length| length as usize),
            Iterable::Items(_, length) => Some(*length),
            Iterable::Enumerate(inner, _) | Iterable::Reversed(inner) | Iterable::Map(_, inner) => inner.known_length(),
            Iterable::Zip(parts, _) => Some(
                parts.iter().map(Iterable::known_length).collect::<Option<Vec<_>>>()?.into_iter().min().unwrap_or(0),
            ),
            Iterable::Product(parts) => {
                parts.iter().try_fold(1_usize, |all, part| all.checked_mul(part.known_length()?))
            }
        }
    }

    pub fn is_parallel(&self) -> bool {
        self.any(&|part| matches!(part, Iterable::Range(range) if range.parallel))
    }

    /// Whether it, or any iterable in it, passes the test.
    pub fn any(&self, test: &impl Fn(&Iterable) -> bool) -> bool {
        test(self)
            || match self {
                Iterable::Enumerate(inner, _) | Iterable::Reversed(inner) | Iterable::Map(_, inner) => inner.any(test),
                Iterable::Zip(parts, _) | Iterable::Product(parts) => parts.iter().any(|part| part.any(test)),
                _ => false,
            }
    }
}

impl Lowerer<'_, '_> {
    /// The call of `range`, `zip` or one of their kin that an expression is.
    pub fn as_iterator_call<'e>(&mut self, expr: &'e ast::Expr) -> Option<(Builtin, &'e ast::ExprCall)> {
        let call = expr.as_call_expr()?;
        let mut path = std::iter::successors(Some(&*call.func), |owner| Some(&*owner.as_attribute_expr()?.value));
        path.find(|owner| owner.is_name_expr())?;
        match self.capture(|lowerer| lowerer.expr(&call.func)).ok()? {
            (_, Value::Builtin(builtin @ (Builtin::Range | Builtin::Prange | Builtin::Iterator(_)))) => {
                Some((builtin, call))
            }
            _ => None,
        }
    }

    /// As [`Lowerer::iterable`], for a loop that starts at once. A `For` then keeps the bounds of a range itself.
    pub fn loop_source(&mut self, source: &ast::Expr) -> Res<Iterable> {
        let span = self.span_of(source);
        match self.as_iterator_call(source) {
            Some((Builtin::Iterator(iterator), call)) => self.iterator(iterator, call, span),
            Some((builtin, call)) => {
                let parallel = builtin == Builtin::Prange && self.scope.shares_pranges;
                if parallel {
                    self.check_prange(call, span)?;
                }
                let bounds = self.sequence_with_spans(call.args.iter().map(|bound| (bound, false)))?;
                let mut arguments = Arguments {
                    positional: bounds.0.into_iter().zip(bounds.1).collect(),
                    ..Arguments::of("range", [], span)
                };
                if !parallel && !call.keywords.is_empty() {
                    arguments.positional.clear();
                }
                Ok(Iterable::Range(Box::new(Range { parallel, ..self.range(arguments)? })))
            }
            None => {
                let value = self.expr(source)?;
                self.items_in(value, span)
            }
        }
    }

    pub fn iterable(&mut self, source: &ast::Expr) -> Res<Iterable> {
        let mut iterable = self.loop_source(source)?;
        if let Iterable::Range(range) = &mut iterable {
            self.freeze_range(range);
        }
        Ok(iterable)
    }

    /// What looping over a value gives.
    pub fn items_in(&mut self, value: Value, span: Span) -> Res<Iterable> {
        Self::refuse_one_record(&value, span)?;
        match value {
            _ if value.is_array() => {
                let array = self.keep("row", value, span)?;
                let value = self.recall(&array, span)?;
                let mut length = self.length_of(&value);
                self.freeze_expr("length", &mut length);
                Ok(Iterable::Array(array, length))
            }
            Value::Object(Object { form: Form::Range, items, .. }) => {
                let mut range = self.range(Arguments::of("range", items, span))?;
                self.freeze_range(&mut range);
                Ok(Iterable::Range(Box::new(range)))
            }
            _ if Self::is_sequence(&value) => {
                let length = value.parts().len();
                Ok(Iterable::Items(self.keep("item", value, span)?, length))
            }
            _ if let Some(items) = self.items_of(&value, span)? => {
                self.discard(value);
                self.items_in(Value::Tuple(items), span)
            }
            other => {
                let help = match other {
                    Value::Scalar(_) => "write `range(n)`",
                    _ => "loop over `range`, an array, a tuple or a list",
                };
                Err(Diagnostic::new(span, format!("cannot loop over {}", other.describe())).help(help).into())
            }
        }
    }

    fn iterator(&mut self, iterator: Looping, call: &ast::ExprCall, span: Span) -> Res<Iterable> {
        let option = |name: &str| match call.keywords.as_slice() {
            [] => Ok(None),
            [keyword] if keyword.arg.as_deref() == Some(name) => Ok(Some(&keyword.value)),
            _ => Err(Fail::from(Diagnostic::new(span, format!("the only keyword here is `{name}`")))),
        };
        match (iterator, call.args.as_slice()) {
            (Looping::Enumerate, [source, rest @ ..]) if rest.len() + call.keywords.len() <= 1 => {
                let inner = self.iterable(source)?;
                let mut first = match rest.first().or(option("start")?) {
                    Some(first) => self.expr(first)?,
                    None => Scalar::literal(Const::int(0)).into(),
                };
                self.freeze("first", &mut first);
                Ok(Iterable::Enumerate(Box::new(inner), self.expect_integer(first, "the start of `enumerate`", span)?))
            }
            (Looping::Enumerate, _) => refuse(span, "`enumerate` takes something to loop over, and perhaps a start"),
            (Looping::Reversed, [source]) if call.keywords.is_empty() => match self.iterable(source)? {
                Iterable::Range(range) => {
                    self.reversed_range(*range, span).map(|range| Iterable::Range(Box::new(range)))
                }
                sequence @ (Iterable::Array(..) | Iterable::Items(..)) => Ok(Iterable::Reversed(Box::new(sequence))),
                _ => refuse(span, "`reversed` takes a `range`, an array, a tuple or a list"),
            },
            (Looping::Reversed, _) => refuse(span, "`reversed` takes one argument"),
            (Looping::Zip, sources) => {
                let parts = self.parts(sources, span)?;
                let is_strict =
                    option("strict")?.map_or(Ok(Some(0)), |strict| self.test(strict).map(|is| is.as_int()))?;
                let Some(is_strict) = is_strict else { return refuse(span, "`strict` must be a constant") };
                let message = "ValueError: the arguments of `zip` have different lengths";
                Ok(Iterable::Zip(parts, (is_strict != 0).then(|| self.site(span, SiteKind::Invalid(message.into())))))
            }
            (Looping::Map, [function, sources @ ..]) if !sources.is_empty() && call.keywords.is_empty() => {
                let function = self.expr(function)?;
                let function = self.keep("function", function, span)?;
                Ok(Iterable::Map(function, Box::new(Iterable::Zip(self.parts(sources, span)?, None))))
            }
            (Looping::Map, _) => refuse(span, "`map` takes a function and something to loop over"),
            (Looping::Product, sources) => self.product(sources, option("repeat")?, span),
            (Looping::NdIndex, _) => {
                let arguments = self.arguments(call, |_, _| false)?;
                self.indices(arguments)
            }
        }
    }

    /// The arguments of `zip` or of `product`, which take their items by position.
    fn parts(&mut self, sources: &[ast::Expr], span: Span) -> Res<Vec<Iterable>> {
        let mut parts = Vec::new();
        for source in sources {
            match source {
                ast::Expr::Starred(starred) => {
                    for value in self.listed(&starred.value)? {
                        parts.push(self.items_in(value, span)?);
                    }
                }
                source => parts.push(self.iterable(source)?),
            }
        }
        let is_strict = |part: &Iterable| matches!(part, Iterable::Zip(_, Some(_)));
        if parts.iter().any(|part| part.any(&is_strict)) {
            return refuse(span, "a strict `zip` cannot be an argument of this in a kernel");
        }
        Ok(parts)
    }

    fn product(&mut self, sources: &[ast::Expr], repeat: Option<&ast::Expr>, span: Span) -> Res<Iterable> {
        let parts = self.parts(sources, span)?;
        let may_change = |part: &Iterable| matches!(part, Iterable::Array(..) | Iterable::Map(..));
        if parts.iter().any(|part| part.any(&may_change)) {
            let error = Diagnostic::new(span, "`product` would have to copy an array or a `map`");
            return Err(error.help("loop over `np.ndindex(len(a), len(b))`, and index the arrays").into());
        }
        let repeat = repeat.map_or(Ok(Some(1)), |repeat| self.scalar(repeat).map(|repeat| repeat.known_int()))?;
        let count = repeat.and_then(|repeat| usize::try_from(repeat).ok()?.checked_mul(parts.len()));
        match count.filter(|&count| count <= limits::FACTORS) {
            Some(count) => Ok(Iterable::Product(parts.into_iter().cycle().take(count).collect())),
            None => refuse(span, &format!("`product` takes a constant number of factors, up to {}", limits::FACTORS)),
        }
    }

    /// `np.ndindex`
    fn indices(&mut self, arguments: Arguments) -> Res<Iterable> {
        let span = arguments.span;
        let mut shape: Vec<_> = arguments.by_position()?.into_iter().map(|(value, _)| value).collect();
        if let [Value::Tuple(extents)] = &mut shape[..] {
            shape = std::mem::take(extents);
        }
        if shape.len() > limits::FACTORS {
            return refuse(span, &format!("`ndindex` takes up to {} lengths", limits::FACTORS));
        }
        let mut parts = Vec::new();
        for mut extent in shape {
            self.freeze("stop", &mut extent);
            let extent = self.expect_integer(extent, "a length", span)?;
            let may_be_negative = !extent.class().is_non_negative();
            let mut stop = self.convert(extent, I64, span)?;
            self.freeze_expr("stop", &mut stop);
            if may_be_negative {
                let is_negative = Expr::compare(Comparison::Less, stop.clone(), number(0));
                self.raise_if(is_negative, "ValueError: negative dimensions are not allowed", span);
            }
            parts.push(Iterable::Range(Box::new(Range::up_to(stop))));
        }
        Ok(Iterable::Product(parts))
    }

    /// How many items it has, in a form that nothing can change.
    pub fn length(&mut self, iterable: &Iterable, span: Span) -> Res<Expr> {
        let mut length = match iterable {
            _ if let Some(length) = iterable.known_length().and_then(|length| i64::try_from(length).ok()) => {
                Expr::int(length.into(), I64)
            }
            Iterable::Range(range) => self.range_length(range, span)?,
            Iterable::Array(_, length) => length.clone(),
            Iterable::Items(_, length) => number(*length),
            Iterable::Enumerate(inner, _) | Iterable::Reversed(inner) | Iterable::Map(_, inner) => {
                self.length(inner, span)?
            }
            Iterable::Zip(parts, _) => {
                let mut shortest = self.length(&parts[0], span)?;
                for part in &parts[1..] {
                    let both = Expr::binary(BinaryOp::Min, shortest, self.length(part, span)?);
                    shortest = self.shallow(both);
                }
                shortest
            }
            Iterable::Product(parts) => {
                let mut all = Scalar::literal(Const::int(1));
                for part in parts {
                    let length = Scalar::count(self.length(part, span)?);
                    all = self.on_bounds(BinaryOp::Multiply, length, all, span)?;
                }
                self.convert(all, I64, span)?
            }
        };
        self.freeze_expr("length", &mut length);
        Ok(length)
    }

    /// The item at a `position` that is in range, and that may be written twice.
    pub fn nth(&mut self, iterable: &Iterable, position: &Expr, span: Span) -> Res<Value> {
        Ok(match iterable {
            Iterable::Range(range) => self.range_item(range, position.clone(), span)?.into(),
            Iterable::Array(array, _) => {
                let array = self.recall(array, span)?;
                self.item_at(array, position.clone(), span)?
            }
            Iterable::Items(Kept::Frozen(items), _) if let Some(position) = position.as_int() => {
                items.parts()[position as usize].clone()
            }
            Iterable::Items(items, length) => match (self.recall_items(items, *length, span)?, position.as_int()) {
                (items, Some(position)) => items.parts()[position as usize].clone(),
                (items, None) => self.pick(items.parts().to_vec(), position, span)?,
            },
            Iterable::Map(function, arguments) => {
                let (arguments, function) = (self.nth(arguments, position, span)?, self.recall(function, span)?);
                self.call_with(function, arguments.parts().to_vec(), span)?
            }
            Iterable::Enumerate(inner, first) => {
                let first = self.cast(first.clone(), Class::python(I64), span)?;
                let count = self.on_bounds(BinaryOp::Add, Scalar::count(position.clone()), first, span)?;
                Value::Tuple(vec![count.into(), self.nth(inner, position, span)?])
            }
            Iterable::Zip(parts, _) => {
                let mut items = Vec::new();
                for part in parts {
                    let item = self.after(&mut items, |lowerer| lowerer.nth(part, position, span))?;
                    items.push(item);
                }
                Value::Tuple(items)
            }
            Iterable::Reversed(inner) => {
                let last = self.length(inner, span)?.minus(number(1));
                self.nth(inner, &last.minus(position.clone()), span)?
            }
            Iterable::Product(parts) => {
                let (mut rest, mut items) = (Scalar::count(position.clone()), Vec::new());
                for part in parts.iter().rev() {
                    let length = Scalar::count(self.length(part, span)?);
                    let mut own = self.on_bounds(BinaryOp::Modulo, rest.clone(), length.clone(), span)?.expr;
                    self.freeze_expr("at", &mut own);
                    items.insert(0, self.nth(part, &own, span)?);
                    rest = self.on_bounds(BinaryOp::FloorDivide, rest, length, span)?;
                }
                Value::Tuple(items)
            }
        })
    }

    fn recall_items(&mut self, items: &Kept, length: usize, span: Span) -> Res<Value> {
        let items = self.recall(items, span)?;
        if items.parts().len() == length { Ok(items) } else { refuse(span, "this list grows while it is looped over") }
    }

    /// What happens once the last item has been taken: a strict `zip` compares its lengths.
    pub fn exhaust(&mut self, iterable: &Iterable, span: Span) -> Res<()> {
        match iterable {
            Iterable::Items(items @ Kept::Named(_), length) => _ = self.recall_items(items, *length, span)?,
            Iterable::Enumerate(inner, _) | Iterable::Map(_, inner) => self.exhaust(inner, span)?,
            Iterable::Zip(parts, None) => parts.iter().try_for_each(|part| self.exhaust(part, span))?,
            Iterable::Zip(parts, Some(site)) => {
                let lengths = parts.iter().map(|part| self.length(part, span)).collect::<Res<Vec<_>>>()?;
                for pair in lengths.windows(2).filter(|pair| pair[0] != pair[1]) {
                    if !self.scope.in_function {
                        return refuse(span, "the arguments of `zip` have different lengths");
                    }
                    let differ = Expr::compare(Comparison::NotEqual, pair[0].clone(), pair[1].clone());
                    self.emit(Stmt::when(differ, vec![StmtKind::Fault(*site, Vec::new()).into()]).kind);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
