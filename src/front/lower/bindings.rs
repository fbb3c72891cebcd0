//! Giving a name a value, and reading it back. Each number in the value has a slot, and so a variable, of its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::access::{alternatives, choice};
use super::flow::{Slot, State, join_frames};
use super::lowerer::{Fail, Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::source::file::normal;
use crate::front::types::compound::{Shape, Type};
use crate::front::types::constant::Const;
use crate::front::types::geometry::{chosen, compared};
use crate::front::types::identity::Identity;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::{Frame, View};
use crate::ir::*;
use crate::signature::ParamType;

/// The name of a value that waits for its target.
pub const HELD: &str = "next";
/// The label of the slot that says which view a name is.
const WHICH: &str = "which";

/// The names that are a zero in one place and a tensor in another, as a sum of vectors may be. Where the two meet, the zero
/// stands for a tensor of zeros.
#[derive(Default)]
pub struct Sums {
    zeros: FxHashSet<Slot>,
    shapes: FxHashMap<Slot, Vec<Shape>>,
}

impl Sums {
    /// It grows when a pass finds what earlier ones did not know.
    pub fn count(&self) -> usize {
        self.zeros.iter().filter_map(|slot| self.shapes.get(slot)).map(Vec::len).sum()
    }

    fn note_shape(&mut self, slot: Slot, shape: &Shape) {
        let shapes = self.shapes.entry(slot).or_default();
        shapes.extend((!shapes.contains(shape)).then(|| shape.clone()));
    }
}

/// Tells apart the views that one name may be.
fn key_of(frame: &Frame) -> i128 {
    let is_plain = |(at, along): (usize, Option<usize>)| along == Some(frame.array.shape.len() - frame.axes.len() + at);
    let has_plain_axes =
        frame.axes.len() <= frame.array.shape.len() && frame.alongs().into_iter().enumerate().all(is_plain);
    let axes = frame.alongs().into_iter().fold(1, |key, along| key * 9 + along.map_or(8, |along| along as i128));
    frame.id.0 as i128 + if has_plain_axes { 0 } else { axes << 24 }
}

impl Lowerer<'_, '_> {
    pub fn slot(&self, name: &str) -> Slot {
        self.scope.slots.borrow_mut().add(&normal(name))
    }

    /// A slot for the compiler's own use while it lowers the expression at `span`.
    pub fn hidden_slot(&mut self, name: &str, span: Span) -> Slot {
        let (offset, nth) = self.next_made(span);
        self.slot(&format!("{name}#{offset}#{nth}"))
    }

    pub fn part_slot(&self, whole: Slot, label: impl std::fmt::Display) -> Slot {
        self.scope.slots.borrow_mut().part(whole, label)
    }

    /// What its variable is called.
    pub fn variable_name(&self, slot: Slot) -> String {
        self.scope.slots.borrow().names[slot].replace('#', "_")
    }

    /// Gives a name a value.
    pub fn bind(&mut self, slot: Slot, mut value: Value, span: Span) -> Res<()> {
        if let Value::Declared(dtype) = value {
            self.declared.insert(slot, Type::Plain(ParamType::Sized(dtype)));
            value = Scalar::new(Expr::zero(dtype), Class::sized(dtype)).into();
        }
        if let Some(ty) = self.declared.get(&slot).cloned() {
            let name = self.variable_name(slot);
            value = match (ty.as_scalar(), value) {
                (Some(class), Value::Scalar(scalar)) => self.assigned_as(scalar, class, span)?.into(),
                (Some(class), value) => {
                    let (ty, given) = (class.as_type(), value.describe());
                    let message = format!("`{name}` is declared as {ty}, so it cannot hold {given}");
                    return Err(Diagnostic::new(span, message).into());
                }
                (None, value) => self.fit(value, &ty, &format!("`{name}`"), span)?,
            };
        }
        let value = self.as_typed(value, span)?;
        match value {
            Value::Object(_) | Value::Array(_) => {
                self.simultaneously(|lowerer| lowerer.bind_parts(slot, value, span))?
            }
            _ => self.bind_parts(slot, value, span)?,
        }
        self.note_assigned(slot);
        Ok(())
    }

    /// Has each assignment that `work` makes read the variables as they were before any of them.
    pub fn simultaneously(&mut self, work: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        let (block, ()) = self.capture(work)?;
        let (mut assigned, mut rest) = (Vec::new(), Block::new());
        for mut stmt in block {
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if let Some(name) = self.name_of(*var) => {
                    if self.reads_any(value, &assigned) {
                        *value = self.save(&format!("{HELD}_{name}"), value.take());
                    }
                    assigned.push(name);
                    rest.push(stmt);
                }
                _ => self.out.push(stmt),
            }
        }
        self.out.append(&mut rest);
        Ok(())
    }

    pub fn bind_parts(&mut self, slot: Slot, value: Value, span: Span) -> Res<()> {
        let value = if self.is_host() { self.as_temporary(slot, value, span)? } else { value };
        self.bind_as_it_is(slot, value, span)
    }

    fn bind_as_it_is(&mut self, slot: Slot, value: Value, span: Span) -> Res<()> {
        self.note_grouping(slot, &value);
        match value {
            Value::Scalar(scalar) => {
                if let Some(zero) = scalar.ty.known.as_ref().filter(|known| known.is_zero()) {
                    self.bind_zeros(slot, Scalar { expr: zero.to_expr(scalar.dtype(), None), ty: scalar.ty.clone() });
                }
                self.bind_scalar(slot, scalar)
            }
            Value::Tuple(items) => {
                self.flow.define(slot, State::Tuple(items.len()));
                for (position, item) in items.into_iter().enumerate() {
                    self.bind(self.part_slot(slot, position), item, span)?;
                }
            }
            Value::Array(_) | Value::Object(Object { form: Form::Choice, .. }) => self.bind_views(slot, &value),
            Value::Object(Object { form: Form::Closure { function, is_at_home: true, .. }, .. }) => {
                self.flow.define(slot, State::Fixed(Value::Function(function)));
            }
            Value::Object(Object { form: Form::Lazy(_), .. })
                if !self.is_host()
                    && !self.is_in_whole_library()
                    && let Some(kept) = self.kept(&value, span)? =>
            {
                self.bind_parts(slot, kept, span)?
            }
            Value::Object(Object { form, items, identity }) => {
                if let Form::Tensor(shape) = &form {
                    self.scope.sums.borrow_mut().note_shape(slot, shape);
                }
                self.scope.sharing.borrow_mut().note_holder(slot, &form, &identity);
                let identity = Identity { home: None, ..identity };
                self.flow.define(slot, State::Object { form: form.clone(), length: items.len(), identity });
                for (position, item) in items.into_iter().enumerate() {
                    let bind = if matches!(form, Form::Lazy(_)) { Self::bind_as_it_is } else { Self::bind_parts };
                    bind(self, self.part_slot(slot, form.label(position)), item, span)?;
                }
            }
            fixed => _ = self.flow.define(slot, State::Fixed(fixed)),
        }
        Ok(())
    }

    /// See [`Sums`].
    fn bind_zeros(&mut self, slot: Slot, zero: Scalar) {
        self.scope.sums.borrow_mut().zeros.insert(slot);
        let shapes = self.scope.sums.borrow().shapes.get(&slot).cloned();
        for shape in shapes.into_iter().flatten() {
            let (count, form) = (shape.iter().product(), Form::Tensor(shape));
            (0..count).for_each(|position| self.bind_scalar(self.part_slot(slot, form.label(position)), zero.clone()));
        }
    }

    fn bind_scalar(&mut self, slot: Slot, scalar: Scalar) {
        let name = &self.variable_name(slot);
        let continues_sum = self.is_sum_from_int(slot, &scalar);
        let held = scalar.expr.as_var().map(|var| &mut self.function.vars[var.0]);
        if let Some(held) = held.filter(|var| !var.split && &*var.name == HELD) {
            held.name = format!("{HELD}_{name}").into();
        }
        let dtype = scalar.dtype();
        let node = self.flow.define(slot, State::Scalar(scalar.ty));
        if continues_sum {
            self.flow.continue_sum(node);
        }
        let var = self.flow.variable(&mut self.function, node, name, dtype);
        self.emit(StmtKind::Assign(var, scalar.expr));
    }

    fn bind_views(&mut self, slot: Slot, value: &Value) {
        let mut options: Vec<(Expr, View)> = alternatives(value).map(|(when, view)| (when, view.clone())).collect();
        for (_, view) in &mut options {
            let array = &mut self.function.arrays[view.id.0];
            if array.name.is_empty() {
                array.name = self.scope.slots.borrow().names[slot].replace('#', "_").into();
            }
            view.array.name = array.name.clone();
        }
        let frames = join_frames(&[], &Vec::from_iter(options.iter().map(|(_, view)| view.frame())));
        let among = |options: Vec<(Expr, Expr)>| {
            let picked =
                options.into_iter().rev().reduce(|later, (when, value)| (later.0, chosen(when, value, later.1)));
            picked.expect("there is a view").1
        };
        let keys = options.iter().map(|(when, view)| (when.clone(), Expr::int(key_of(&view.frame()), I64)));
        let which = self.part_slot(slot, WHICH);
        let mut numbers = vec![(which, self.variable_name(which), Scalar::new(among(keys.collect()), Class::count()))];
        for frame in &frames {
            let alike = Vec::from_iter(options.iter().filter(|(_, view)| view.frame().is_like(frame)));
            // A constant has a slot too, for where another path brings another.
            for at in 0..frame.known.len() {
                let number =
                    among(alike.iter().map(|(when, view)| (when.clone(), view.numbers().swap_remove(at))).collect());
                let (slot, name) = self.scope.slots.borrow_mut().of_geometry(slot, frame, at);
                numbers.push((slot, name, Scalar::new(number, Class::python(I64))));
            }
        }
        self.flow.define(slot, State::Array(frames));
        for (slot, name, number) in numbers {
            let node = self.flow.define(slot, State::Scalar(number.ty));
            let var = self.flow.variable(&mut self.function, node, &name, I64);
            self.emit(StmtKind::Assign(var, number.expr));
        }
    }

    /// What a slot holds here.
    pub fn local(&mut self, slot: Slot, span: Span) -> Res<Value> {
        self.note_read(slot, span);
        self.contents(slot, span)
    }

    /// The same, for the compiler's own use.
    pub fn contents(&mut self, slot: Slot, span: Span) -> Res<Value> {
        let name = self.variable_name(slot);
        let (node, state) = self.flow.lookup(slot);
        match state.clone() {
            // That library works out ranks and axes, so its tests of constants must be constants too.
            State::Scalar(ref ty)
                if let Some(known) = &ty.known
                    && self.is_in_whole_library() =>
            {
                Ok(Scalar { expr: known.to_expr(ty.class.dtype, None), ty: ty.clone() }.into())
            }
            State::Scalar(ty) => {
                let var = self.flow.variable(&mut self.function, node, &name, ty.class.dtype);
                Ok(Scalar { expr: self.function.read(var), ty }.into())
            }
            State::Fixed(Value::Function(function)) => self.with_surroundings(function, span),
            State::Fixed(value) => Ok(value),
            State::Tuple(length) => {
                let items = (0..length).map(|position| self.local(self.part_slot(slot, position), span));
                items.collect::<Res<_>>().map(Value::Tuple)
            }
            State::Object { form, length, identity } => {
                let items = (0..length).map(|position| self.local(self.part_slot(slot, form.label(position)), span));
                let (items, identity) = (items.collect::<Res<_>>()?, Identity { home: Some(slot), ..identity });
                Ok(Object { form, items, identity }.into())
            }
            State::Array(frames) => Ok(self.views_in(slot, frames)),
            State::Poisoned => Err(Fail(Vec::new())),
            State::Unset => Err(Diagnostic::new(span, format!("`{name}` is used before it is assigned"))
                .note("a name that a function assigns anywhere is local throughout it")
                .into()),
            State::Conflict { message, help } => {
                let is_hidden = self.scope.slots.borrow().names[slot].contains('#');
                let subject = if is_hidden { "this".into() } else { format!("`{name}`") };
                Err(Diagnostic::new(span, format!("{subject} is {message}")).help(help).into())
            }
        }
    }

    fn views_in(&mut self, slot: Slot, frames: Vec<Frame>) -> Value {
        let read = |lowerer: &mut Self, (slot, name): (Slot, String)| {
            let node = lowerer.flow.lookup(slot).0;
            let var = lowerer.flow.variable(&mut lowerer.function, node, &name, I64);
            lowerer.function.read(var)
        };
        let which = self.part_slot(slot, WHICH);
        let which = read(self, (which, self.variable_name(which)));
        let mut options = Vec::new();
        for frame in frames {
            let mut unknowns = Vec::new();
            for at in frame.unknowns() {
                let place = self.scope.slots.borrow_mut().of_geometry(slot, &frame, at);
                unknowns.push(read(self, place));
            }
            let key = Const::int(key_of(&frame)).to_expr(I64, None);
            options.push((compared(&which, Comparison::Equal, &key), frame.filled(unknowns)));
        }
        choice(options)
    }

    /// `then if condition else otherwise`, for two blocks that have been lowered, each with the point at its end.
    pub fn meet_in_slot(&mut self, arms: [(&mut Block, Value, super::flow::Env); 2], span: Span) -> Res<Value> {
        let (slot, mut ends) = (self.hidden_slot("chosen", span), Vec::new());
        for (block, value, env) in arms {
            self.flow.env = env;
            let (mut binding, ()) = self.capture(|lowerer| lowerer.bind(slot, value, span))?;
            block.append(&mut binding);
            ends.push(self.flow.env.take());
        }
        ends.into_iter().for_each(|end| self.flow.absorb(end));
        self.local(slot, span)
    }
}
