//! How an iterable is run through: by a nest of counted loops, or by a copy of the body for each item.

use super::iterables::Iterable;
use super::kept::Kept;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::source::files::SUPPORT;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

/// The loops that run through an iterable.
#[derive(Clone)]
pub struct Iteration {
    /// Outermost first, with no bodies yet.
    nest: Vec<For>,
    pub item: Item,
    /// What a turn does once it has used its `item`.
    pub advance: Block,
}

/// What a turn gets. It is read in the turn, since an earlier turn may have changed it.
#[derive(Clone)]
pub enum Item {
    Count(Scalar),
    At(Box<Iterable>, Expr),
    Tuple(Vec<Item>),
}

impl Iteration {
    pub fn is_nested(&self) -> bool {
        self.nest.len() > 1
    }

    /// The loops around `body`. Each outer one ends early if `finished` has been cleared.
    pub fn around(self, mut body: Block, finished: Option<Expr>, span: Span) -> Block {
        for (depth, level) in self.nest.into_iter().enumerate().rev() {
            body = vec![Stmt::from(For { body, ..level }).at(span)];
            let stop = |finished: Expr| Stmt::when(finished.negated(), vec![StmtKind::Break.into()]).at(span);
            body.extend(finished.clone().filter(|_| depth > 0).map(stop));
        }
        body
    }
}

impl Lowerer<'_, '_> {
    pub fn loop_origin(&self) -> Origin {
        if self.scope.file.id == SUPPORT { Origin::Support } else { Origin::User }
    }

    /// Counters that are items themselves take their names from `names`.
    pub fn iteration(&mut self, iterable: &Iterable, names: &[String], span: Span) -> Res<Iteration> {
        match iterable {
            Iterable::Range(range) => {
                let (counter, mut level) = self.level(names.first().map_or("k", String::as_str), range.bounds.clone());
                level.parallel = range.parallel;
                let item = Item::Count(Scalar::new(counter, range.class));
                Ok(Iteration { nest: vec![level], item, advance: Block::new() })
            }
            Iterable::Enumerate(inner, first) => {
                let mut inner = self.iteration(inner, names.get(1..).unwrap_or_default(), span)?;
                let count = match &inner.nest[..] {
                    [For { counter, start, step, .. }]
                        if (first.known_int(), start.as_int(), step.as_int()) == (Some(0), Some(0), Some(1)) =>
                    {
                        Scalar::count(self.function.read(*counter))
                    }
                    _ => {
                        let class = if first.class().is_non_negative() { Class::count() } else { Class::python(I64) };
                        let (count, first) =
                            (self.function.add_var("count", I64), self.convert(first.clone(), I64, span)?);
                        self.emit(StmtKind::Assign(count, first));
                        let next = Expr::binary(BinaryOp::Add, self.function.read(count), number(1));
                        inner.advance.push(Stmt::assign(count, next).at(self.span));
                        Scalar::new(self.function.read(count), class)
                    }
                };
                Ok(Iteration { item: Item::Tuple(vec![Item::Count(count), inner.item]), ..inner })
            }
            Iterable::Product(parts) if !parts.is_empty() => {
                let (mut nest, mut items) = (Vec::new(), Vec::new());
                for (position, part) in parts.iter().enumerate() {
                    let own = match part {
                        Iterable::Range(_) => self.iteration(part, names.get(position..).unwrap_or_default(), span)?,
                        _ => self.by_position(part, span)?,
                    };
                    nest.extend(own.nest.into_iter().map(|level| For { parallel: false, ..level }));
                    items.push(own.item);
                }
                Ok(Iteration { nest, item: Item::Tuple(items), advance: Block::new() })
            }
            _ => self.by_position(iterable, span),
        }
    }

    fn level(&mut self, name: &str, bounds: [Expr; 3]) -> (Expr, For) {
        let counter = self.function.add_var(name, I64);
        (self.function.read(counter), For::new(counter, bounds, Block::new(), self.loop_origin()))
    }

    fn by_position(&mut self, iterable: &Iterable, span: Span) -> Res<Iteration> {
        let length = self.length(iterable, span)?;
        let (position, level) = self.level("k", [number(0), length, number(1)]);
        Ok(Iteration { nest: vec![level], item: Item::At(Box::new(iterable.clone()), position), advance: Block::new() })
    }

    pub fn fetch(&mut self, item: &Item, span: Span) -> Res<Value> {
        let mut value = match item {
            Item::Count(count) => count.clone().into(),
            Item::At(iterable, position) => self.nth(iterable, position, span)?,
            Item::Tuple(items) => Value::Tuple(items.iter().map(|item| self.fetch(item, span)).collect::<Res<_>>()?),
        };
        self.identify(&mut value, span);
        Ok(value)
    }

    /// Whether one set of variables can hold each of its items in turn, and a write to one is still seen where it came from.
    pub fn has_like_items(&mut self, iterable: &Iterable, span: Span) -> bool {
        match iterable {
            Iterable::Items(Kept::Named(_), _) => false,
            Iterable::Array(Kept::Named(slot), _) => !self.local(*slot, span).is_ok_and(|array| array.is_tensor()),
            Iterable::Items(Kept::Frozen(items), _) => {
                let position = self.function.add_var("k", I64);
                let position = self.function.read(position);
                self.capture(|lowerer| lowerer.pick(items.parts().to_vec(), &position, span)).is_ok()
            }
            Iterable::Enumerate(inner, _) | Iterable::Reversed(inner) | Iterable::Map(_, inner) => {
                self.has_like_items(inner, span)
            }
            Iterable::Zip(parts, _) | Iterable::Product(parts) => {
                parts.iter().all(|part| self.has_like_items(part, span))
            }
            Iterable::Range(_) | Iterable::Array(..) => true,
        }
    }

    /// Prepares to lower the text at `span` once more, for another item.
    pub fn begin_copy(&mut self, span: Span) -> Res<()> {
        self.comprehensions.written += 1;
        if self.comprehensions.written > limits::COPIES {
            let message = format!("writing out the loops here takes more copies than the limit of {}", limits::COPIES);
            return Err(Diagnostic::new(span, message).help("loop over `range` or an array").into());
        }
        // The loops inside may have had other types in the last copy.
        self.flow.carried.retain(|start, _| !(span.start + 1..span.end).contains(start));
        Ok(())
    }
}
