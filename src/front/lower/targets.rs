//! What a value can be assigned to: a name, several targets, an element, a slice or a field.

use rustpython_parser::ast::{self, Ranged};

use super::lowerer::{Lowerer, Res};
use super::objects::sharing::LOST_WRITE_HELP;
use super::operators::method_stem;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::source::file::normal;
use crate::front::source::{scopes, syntax};
use crate::front::types::identity::Token;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::Value;
use crate::ir::*;

/// A target whose owner and index have been evaluated.
enum Target {
    /// Elements of an array or a tensor.
    Elements(Value),
    /// An array, and an index that has masks or index arrays.
    Selected(Value, Value),
    /// Of a list, a dict, or a record that has `__setitem__`.
    Item(Value, Value),
    Field(Value, String),
}

impl Target {
    /// The vector, matrix or record that it is a part of, unless that lies in memory.
    fn object(&self) -> Option<&Object> {
        match self {
            Target::Elements(Value::Part(owner, _)) | Target::Field(Value::Object(owner), _) => Some(owner),
            _ => None,
        }
    }

    fn values(&mut self) -> Vec<&mut Value> {
        match self {
            Target::Elements(owner) | Target::Field(owner, _) => vec![owner],
            Target::Item(owner, index) | Target::Selected(owner, index) => vec![owner, index],
        }
    }
}

impl Lowerer<'_, '_> {
    /// `span` is the value's.
    pub fn assign(&mut self, target: &ast::Expr, value: Value, span: Span) -> Res<()> {
        if let ast::Expr::Name(name) = target {
            return self.bind(self.slot(&name.id), value, span);
        }
        if let Some(parts) = syntax::unpacked(target) {
            return self.unpack(parts, value, self.span_of(target), span);
        }
        let mut earlier = [value];
        let written = self.after(&mut earlier, |lowerer| lowerer.target(target))?;
        let [value] = earlier;
        self.warn_of_unread_copy(&written, target);
        self.store_to(written, value, span)
    }

    /// Warns of `p.x = 0` where `p` is a copy that is never read again, as in `for p in particles:`.
    fn warn_of_unread_copy(&mut self, target: &Target, written: &ast::Expr) {
        let Some(owner) = target.object() else { return };
        let Some(name) = syntax::root_name(written).filter(|name| self.is_only_name(self.slot(name), owner)) else {
            return;
        };
        let start = written.start();
        let may_follow = |stmt: &ast::Stmt| {
            let is_write = syntax::stored_part(stmt).and_then(syntax::root_name) == Some(name);
            let is_this = stmt.range().contains(start) && is_write;
            !is_this && (stmt.start() > start || !self.loops.is_empty() && !is_write)
        };
        if !self.definition_passes(|def| scopes::is_read(def, name, may_follow)) {
            let warning = Diagnostic::new(self.span, format!("this changes `{name}`, which is never read again"))
                .note("a vector or a record is copied when it is read from an array");
            self.warnings.push(warning.help("store it back, or assign to the part of the array, as in `a[i].x = 0`"));
        }
    }

    fn unpack(&mut self, parts: &[ast::Expr], mut value: Value, target_span: Span, span: Span) -> Res<()> {
        let star = parts.iter().position(ast::Expr::is_starred_expr);
        if !matches!(value, Value::Tuple(_)) {
            let items = match self.items_of(&value, span)? {
                Some(items) => Some(items),
                None if value.is_array() && star.is_none() => {
                    self.pin("element", &mut value);
                    self.require_length(self.length_of(&value), number(parts.len()), target_span);
                    Some(self.first_items(value.clone(), parts.len(), span)?)
                }
                None => None,
            };
            if let Some(mut items) =
                items.map(Value::Tuple).filter(|items| star.is_some() || items.parts().len() == parts.len())
            {
                self.identify(&mut items, span);
                self.hold_for(parts, false, &mut items);
                value = items;
            }
        }
        let mut items = match value {
            Value::Tuple(items) if items.len() == parts.len() || star.is_some() && items.len() + 1 >= parts.len() => {
                items
            }
            other => {
                let message = format!("cannot unpack {} into {} targets", other.describe(), parts.len());
                return Err(Diagnostic::new(target_span, message).into());
            }
        };
        if let Some(star) = star {
            let mut rest =
                Object::new(Form::List, items.drain(star..items.len() + star + 1 - parts.len()).collect()).into();
            self.identify(&mut rest, target_span);
            items.insert(star, rest);
        }
        let written = self.writes.len();
        for (part, mut item) in parts.iter().zip(items) {
            self.refresh(&mut item, written)?;
            self.assign(part.as_starred_expr().map_or(part, |starred| &starred.value), item, span)?;
        }
        Ok(())
    }

    fn target(&mut self, target: &ast::Expr) -> Res<Target> {
        let span = self.span_of(target);
        let refuse = |message: &str, help: &str| Err(Diagnostic::new(span, message).help(help).into());
        let elements = match target {
            ast::Expr::Subscript(subscript) => match self.subscripted(subscript)? {
                (owner, index) if self.is_selection(&owner, &index) => return Ok(Target::Selected(owner, index)),
                (Value::Object(Object { form: Form::Records(class), mut items, .. }), Value::Text(name)) => {
                    items.swap_remove(Self::field_named(&class, &name, span)?)
                }
                (owner, index) if owner.is_array() => self.item_of(owner, index, subscript)?,
                (owner, index)
                    if matches!(owner.form(), Some(Form::List | Form::Dict(_)))
                        || self.special_method(&owner, "__setitem__")?.is_some() =>
                {
                    return Ok(Target::Item(owner, index));
                }
                (owner, _) if Self::is_sequence(&owner) => {
                    return refuse(
                        "the items of a tuple cannot be changed",
                        "use a list, a vector, or `private_array(n, f32)`",
                    );
                }
                (owner, index) => self.item_of(owner, index, subscript)?,
            },
            ast::Expr::Attribute(attribute) => match (self.reference(&attribute.value)?, normal(&attribute.attr)) {
                (owner @ Value::Object(Object { form: Form::Record(_), .. }), name) => {
                    return Ok(Target::Field(owner, name.into()));
                }
                (Value::Object(Object { form: Form::Records(class), mut items, .. }), name) => {
                    items.swap_remove(Self::field_named(&class, &name, span)?)
                }
                (owner, name) if owner.is_array() && ["x", "y", "z", "w", "real", "imag", "T"].contains(&&*name) => {
                    self.attribute(owner, &name, span)?
                }
                (owner, name) if owner.is_array() && name == "shape" => {
                    return refuse("an array's shape cannot be assigned", "write `a = a.reshape(...)`");
                }
                _ => Value::None,
            },
            _ => Value::None,
        };
        match elements {
            Value::Object(Object { form: Form::Lazy(_), .. }) => refuse(
                "the result of arithmetic on slices has no memory to write to",
                "store it in an array first, or give it a constant length, as in `vec3(...)`",
            ),
            _ if !elements.views().is_empty() || matches!(elements, Value::Part(..)) => Ok(Target::Elements(elements)),
            _ => refuse("cannot assign to this", "a target is a name, an element, a slice, or a field of a record"),
        }
    }

    fn store_to(&mut self, target: Target, value: Value, span: Span) -> Res<()> {
        if target.object().is_some_and(|owner| self.is_unnamed(owner)) {
            let error = Diagnostic::new(self.span, "this changes only a copy, which nothing keeps")
                .note("an array's element is a copy once it is given to a function or a method");
            return Err(error.help(LOST_WRITE_HELP).into());
        }
        match target {
            Target::Elements(Value::Part(tensor, geometry)) => self.store_part(&tensor, geometry, value, span),
            Target::Elements(elements) => self.fill(elements, None, value, span),
            Target::Selected(array, index) => self.store_selected(array, index, None, value, span),
            Target::Item(owner, index) if let Some(method) = self.special_method(&owner, "__setitem__")? => {
                self.call_with(method, [index, value], span).map(drop)
            }
            Target::Item(Value::Object(collection), index) => self.store_item(&collection, index, value, span),
            Target::Field(Value::Object(record), name) => self.store_field(&record, &name, value, span),
            Target::Item(..) | Target::Field(..) => unreachable!("only an object has items or fields"),
        }
    }

    pub fn augmented(&mut self, assign: &ast::StmtAugAssign) -> Res<()> {
        let (span, value_span) = (self.span_of(&*assign.target), self.span_of(&*assign.value));
        let mut target = if assign.target.is_name_expr() { None } else { Some(self.target(&assign.target)?) };
        target.iter().for_each(|target| self.warn_of_unread_copy(target, &assign.target));
        if let Some(Target::Elements(Value::Array(view))) = &target
            && view.geometry.axes.is_empty()
        {
            return self.update_element(view.place(&[]), assign);
        }
        target.iter_mut().flat_map(Target::values).for_each(|value| self.settle(value));
        let current = match (&target, &*assign.target) {
            (Some(Target::Elements(part @ Value::Part(..))), _) => self.load(part.clone(), span)?,
            (Some(Target::Elements(elements) | Target::Selected(elements, _)), _) => elements.clone(),
            (Some(Target::Item(owner, index)), ast::Expr::Subscript(written)) => {
                self.item_of(owner.clone(), index.clone(), written)?
            }
            (Some(Target::Field(owner, name)), _) => self.attribute(owner.clone(), name, span)?,
            _ => self.expr(&assign.target)?,
        };
        let mut earlier = Vec::from_iter(target.iter_mut().flat_map(Target::values).map(|value| value.clone()));
        earlier.push(current);
        let (written, wants_integer) = (self.writes.len(), self.wants_integer(&assign.target));
        let operand = self.after(&mut earlier, |lowerer| lowerer.expr(&assign.value))?;
        let current = earlier.pop().expect("it was added last");
        target.iter_mut().flat_map(Target::values).zip(earlier).for_each(|(value, newer)| *value = newer);
        if let Some(Target::Selected(array, index)) = target {
            return self.store_selected(array, index, Some(assign.op), operand, value_span);
        }
        if current.is_lazy() && self.is_host() && !self.is_in_whole_library() {
            return Err(Diagnostic::new(span, "this array has no memory to update")
                .help("give it a name of its own first")
                .into());
        }
        if current.is_stored() {
            // CPython would have read a number or a copy by now.
            if Self::rank_of(&current) == 0 && self.has_written(&current, written) {
                let error =
                    Diagnostic::new(self.span, "the right side of this update writes the array that it updates");
                return Err(error.help("work out the right side on a line of its own").into());
            }
            return self.fill(current, Some(assign.op), operand, value_span);
        }
        // Only array code lets another name see this update, as NumPy does if the vector is one of its arrays.
        if let (Value::Object(vector), ast::Expr::Name(name)) = (&current, &*assign.target) {
            let is_shared = current.is_tensor() && self.has_another_name(self.slot(&name.id), vector);
            self.has_array_code |= is_shared && !self.in_prange;
        }
        let mut result = match self.special_method(&current, &format!("__i{}__", method_stem(assign.op)))? {
            Some(method) => self.call_with(method, [operand], self.span)?,
            None if let Value::Object(list @ Object { form: Form::List, .. }) = &current => {
                if assign.op != ast::Operator::Add {
                    let error = Diagnostic::new(self.span, "a list can only grow at its end in a kernel");
                    return Err(error.help("make a new one, as in `a = a * 2`").into());
                }
                let added = self.expect_items(&operand, value_span)?;
                return self.extend_list(list, added, self.span);
            }
            None if target.is_none() && self.is_updated_in_vain(&current, assign) => {
                let name = self.scope.file.text(span);
                let warning = Diagnostic::new(self.span, format!("this makes a new `{name}`, which is never read"))
                    .note("vectors and matrices are values, so no other name sees an update of one");
                self.warnings.push(warning.help(format!("to change it in place, update `{name}[...]`")));
                self.binary_values(assign.op, (current, span), (operand, value_span), self.span, wants_integer)?
            }
            None => self.binary_values(assign.op, (current, span), (operand, value_span), self.span, wants_integer)?,
        };
        self.identify(&mut result, self.span);
        match target {
            Some(target) => self.store_to(target, result, self.span),
            None => self.assign(&assign.target, result, self.span),
        }
    }

    /// Whether `v += d` must be meant to change a caller's vector, or a matrix's row, as it would an `ndarray`.
    fn is_updated_in_vain(&self, current: &Value, update: &ast::StmtAugAssign) -> bool {
        let (Value::Object(Object { form: Form::Tensor(_) | Form::Lazy(_), identity, .. }), ast::Expr::Name(name)) =
            (current, &*update.target)
        else {
            return false;
        };
        let may_follow = |stmt: &ast::Stmt| {
            stmt.start() > update.start() || !self.loops.is_empty() && stmt.start() != update.start()
        };
        (identity.is_view || identity.tokens.iter().any(|token| matches!(token, Token::Passed(_))))
            && !self.definition_passes(|def| scopes::is_read(def, &name.id, may_follow))
    }

    /// `a[k] += value`, for one number.
    fn update_element(&mut self, mut place: Place, assign: &ast::StmtAugAssign) -> Res<()> {
        let (target_span, value_span) = (self.span_of(&*assign.target), self.span_of(&*assign.value));
        let wants_integer = self.wants_integer(&assign.target);
        place.indices.iter_mut().for_each(|index| *index = self.repeatable("at", index.take()));
        let (mut effects, operand) = self.capture(|lowerer| lowerer.scalar(&assign.value))?;
        let mut current = self.read(place.clone());
        if !effects.is_empty() {
            let assigned = Vec::from_iter(assigned_in(&effects).into_iter().filter_map(|var| self.name_of(var)));
            for index in &mut place.indices {
                if !index.is_atom() || self.reads_any(index, &assigned) {
                    *index = self.save("at", index.take());
                }
            }
            current = self.read(place.clone());
            if any_stmt(&effects, &mut |stmt| may_write(stmt, place.array)) {
                current.expr = self.save("old", current.expr);
            }
        }
        self.out.append(&mut effects);
        self.mark_update(&mut current.expr, target_span);
        let result = self.operator_on_numbers(
            assign.op,
            (current, target_span),
            (operand, value_span),
            self.span,
            wants_integer,
        )?;
        self.store(place, result, self.span)
    }
}

/// Whether the statement itself stores to `array`, or hands it to a helper that might.
fn may_write(stmt: &Stmt, array: ArrayId) -> bool {
    match &stmt.kind {
        StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => place.array == array,
        StmtKind::Call { args, .. } => args.iter().filter_map(Arg::place).any(|place| place.array == array),
        _ => false,
    }
}
