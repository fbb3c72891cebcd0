//! What every kind of array can do, whether it is a view, a choice of views, a lazy array, a tensor or an array of records.
//! Nothing here checks an index.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::objects::sharing::Write;
use crate::front::types::compound::Type;
use crate::front::types::geometry::{Geometry, Pick, chosen, compared, constant_shape, numbers, positions};
use crate::front::types::object::{Form, Lazy, Object, Recipe};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::tuning;

/// The views that a value may be. The first whose condition holds is the one.
pub fn alternatives(value: &Value) -> impl Iterator<Item = (Expr, &View)> {
    let items = if let Value::Array(_) = value { std::slice::from_ref(value) } else { value.parts() };
    items.chunks(2).map(|option| match option {
        [Value::Scalar(when), Value::Array(view)] => (when.expr.clone(), view),
        [Value::Array(view)] => (Expr::bool(true), view),
        _ => unreachable!("a choice is of views"),
    })
}

/// The inverse of [`alternatives`]. The last condition is taken to hold.
pub fn choice(options: Vec<(Expr, View)>) -> Value {
    let (count, mut items) = (options.len(), Vec::new());
    for (at, (when, view)) in options.into_iter().enumerate() {
        match when.as_int() {
            _ if at + 1 == count || when.as_int() == Some(1) => {
                items.push(Value::Array(view));
                break;
            }
            Some(_) => {}
            None => items.extend([Scalar::condition(when).into(), Value::Array(view)]),
        }
    }
    if items.len() == 1 { items.remove(0) } else { Object::new(Form::Choice, items).into() }
}

/// The first view or choice in an array of records, or a lazy array's first operand that is an array.
fn first_array(value: &Value) -> &Value {
    let first =
        value.parts().iter().find(|part| part.is_lazy() || !part.views().is_empty()).expect("it holds an array");
    if first.is_numeric_array() { first } else { first_array(first) }
}

impl Lowerer<'_, '_> {
    /// With its elements' axes, unless it holds records.
    pub fn shape_of(&self, array: &Value) -> Vec<Expr> {
        match array {
            Value::Array(view) => view.shape(),
            Value::Part(_, geometry) => Self::part_shape(geometry),
            Value::Object(Object { form, .. }) => match form {
                Form::Tensor(shape) => numbers(shape),
                Form::Lazy(Lazy { recipe: Recipe::Ramp, .. }) => {
                    Self::part_shape(&Object::ramp_geometry(array.parts()))
                }
                Form::Choice => {
                    let shapes = Vec::from_iter(alternatives(array).map(|(when, view)| (when, view.shape())));
                    let either = |(_, later): (Expr, Vec<Expr>), (when, shape): (Expr, Vec<Expr>)| {
                        let lengths = shape.into_iter().zip(later).map(|(own, later)| chosen(when.clone(), own, later));
                        (Expr::bool(true), lengths.collect())
                    };
                    shapes.into_iter().rev().reduce(either).expect("there is a view").1
                }
                _ => {
                    let mut shape = self.shape_of(first_array(array));
                    shape.truncate(Self::rank_of(array));
                    shape
                }
            },
            _ => Vec::new(),
        }
    }

    /// Without its elements' axes.
    pub fn rank_of(array: &Value) -> usize {
        match array {
            Value::Array(view) => view.rank(),
            Value::Part(_, geometry) => geometry.axes.len(),
            Value::Object(Object { form: Form::Tensor(shape), .. }) => shape.len(),
            Value::Object(Object { form: Form::Lazy(Lazy { recipe: Recipe::Reduce(_), .. }), items, .. }) => {
                Self::rank_of(&items[0]) - 1
            }
            Value::Object(Object { form: Form::Lazy(Lazy { recipe: Recipe::Ramp, .. }), items, .. }) => items.len() / 2,
            _ => Self::rank_of(first_array(array)),
        }
    }

    /// In Numba's spelling, an element of an array of records stays a view, which has no axis to go along.
    pub fn refuse_one_record(value: &Value, span: Span) -> Res<()> {
        if matches!(value.form(), Some(Form::Records(_))) && Self::rank_of(value) == 0 {
            let error = Diagnostic::new(span, "this record has no length, and cannot be looped over or unpacked");
            return Err(error.help("name each of its fields").into());
        }
        Ok(())
    }

    pub fn length_of(&self, array: &Value) -> Expr {
        self.shape_of(array).swap_remove(0)
    }

    pub fn dtype_of(array: &Value) -> DType {
        match array {
            Value::Array(view) => view.array.dtype,
            Value::Object(Object { form: Form::Lazy(lazy), .. }) => lazy.dtype,
            Value::Object(tensor @ Object { form: Form::Tensor(_), .. }) | Value::Part(tensor, _) => tensor.dtype(),
            _ => Self::dtype_of(first_array(array)),
        }
    }

    pub fn set_element_rank(array: &mut Value, rank: usize) {
        array.each_mut(&mut |value| {
            if let Value::Array(view) = value {
                view.element_rank = rank;
            }
        });
    }

    /// Applies picks, which are repeated for each view in it.
    pub fn take(&mut self, array: &mut Value, picks: &[Pick]) {
        self.rearrange(array, &mut |view| view.take(picks), &mut |geometry| geometry.take(picks));
    }

    /// See [`Geometry::permute`].
    pub fn permute(&mut self, array: &mut Value, order: &[usize]) {
        let mut of_view = |view: &mut View| {
            view.element_rank = if order.len() > view.rank() { 0 } else { view.element_rank };
            view.geometry.permute(order);
        };
        self.rearrange(array, &mut of_view, &mut |geometry| geometry.permute(order));
    }

    fn rearrange(
        &mut self,
        array: &mut Value,
        of_view: &mut dyn FnMut(&mut View),
        of_part: &mut dyn FnMut(&mut Geometry),
    ) {
        if let Value::Object(tensor @ Object { form: Form::Tensor(_), .. }) = array {
            *array = self.as_part(tensor.clone());
        }
        array.each_in_step(&mut |value| match value {
            Value::Array(view) => of_view(view),
            _ if !value.is_function() && value.parts().iter().all(|part| matches!(part, Value::Scalar(_))) => {
                value.each_geometry_in_step(of_part)
            }
            _ => {}
        });
    }

    /// The number at a position on all of its axes. A number is its own element.
    pub fn element_of(&mut self, array: &Value, position: &[Expr]) -> Res<Scalar> {
        Ok(match array {
            Value::Scalar(scalar) => scalar.clone(),
            Value::Part(tensor, geometry) => Self::tensor_element(tensor, &geometry.indices(position)),
            Value::Object(tensor @ Object { form: Form::Tensor(_), .. }) => Self::tensor_element(tensor, position),
            Value::Object(Object { form: Form::Lazy(lazy), items, .. }) => self.lazy_element(lazy, items, position)?,
            _ => {
                let loads =
                    Vec::from_iter(alternatives(array).map(|(when, view)| (when, self.read(view.place(position)))));
                let either = |(_, later): (Expr, Scalar), (when, own): (Expr, Scalar)| {
                    (Expr::bool(true), Scalar { expr: Expr::select(when, own.expr, later.expr), ..later })
                };
                loads.into_iter().rev().reduce(either).expect("there is a view").1
            }
        })
    }

    /// Every element of an array of this shape, as a tensor.
    pub fn all_elements(&mut self, mut array: Value, shape: &[usize]) -> Res<Value> {
        array.each_mut(&mut |value| {
            if let Value::Array(view) = value {
                view.geometry.each_expr_mut(&mut |index| {
                    if !index.is_stable() {
                        self.pin_expr("at", index)
                    }
                });
            }
        });
        let elements = positions(shape).map(|position| self.element_of(&array, &numbers(&position)));
        Ok(Object::tensor(shape, elements.collect::<Res<_>>()?).into())
    }

    /// Reads an element that has been indexed. Any other value stays as it is.
    pub fn load(&mut self, value: Value, span: Span) -> Res<Value> {
        match value {
            Value::Part(tensor, geometry) => self.load_part(tensor, geometry, span),
            Value::Object(Object { form: Form::Records(_), .. }) if Self::rank_of(&value) == 0 => {
                self.load_fields(value, None, span)
            }
            _ if value.is_numeric_array() && !value.is_tensor() => {
                let is_lazy = !value.is_stored();
                match constant_shape(&self.shape_of(&value)).filter(|_| is_lazy || Self::rank_of(&value) == 0) {
                    Some(shape) if shape.is_empty() => self.element_of(&value, &[]).map(Value::Scalar),
                    Some(shape) if !shape.contains(&0) && (!is_lazy || Self::is_short(&shape) && !self.is_host()) => {
                        self.all_elements(value, &shape)
                    }
                    _ => Ok(value),
                }
            }
            _ => Ok(value),
        }
    }

    /// Whether work on so many elements is written out.
    pub fn is_short(shape: &[usize]) -> bool {
        shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length)) <= tuning::MAX_WRITTEN_OUT_ELEMENTS
    }

    /// Reads one element of an array of records, or a field of one that has the type `ty`.
    pub fn load_fields(&mut self, value: Value, ty: Option<&Type>, span: Span) -> Res<Value> {
        Ok(match (value, ty) {
            (Value::Object(Object { form: Form::Records(class), items, .. }), _) => {
                let definition = self.session.class(&class);
                let fields = items.into_iter().zip(&definition.fields);
                let items = fields.map(|(item, field)| self.load_fields(item, field.ty.as_ref(), span));
                Object::new(Form::Record(class), items.collect::<Res<_>>()?).into()
            }
            (Value::Tuple(items), Some(Type::Tuple(types))) => Value::Tuple(
                items
                    .into_iter()
                    .zip(types)
                    .map(|(item, ty)| self.load_fields(item, Some(ty), span))
                    .collect::<Res<_>>()?,
            ),
            (Value::Object(Object { form: form @ Form::Member(_), items, .. }), _) => {
                Object::new(form, vec![Scalar::new(self.element_of(&items[0], &[])?.expr, Class::count()).into()])
                    .into()
            }
            (value, ty) => match (self.load(value, span)?, ty.and_then(Type::as_scalar)) {
                (Value::Scalar(number), Some(class)) => Scalar::new(number.expr, class).into(),
                (loaded, _) => loaded,
            },
        })
    }

    pub fn read(&self, place: Place) -> Scalar {
        let dtype = self.function.arrays[place.array.0].dtype;
        Scalar::new(Expr::new(ExprKind::Load(place), dtype), Class::sized(dtype))
    }

    pub fn store(&mut self, place: Place, value: Scalar, span: Span) -> Res<()> {
        let value = self.convert(value, self.function.arrays[place.array.0].dtype, span)?;
        self.note_write(place.array);
        self.emit(StmtKind::Store(place, value));
        Ok(())
    }

    pub fn note_write(&mut self, array: ArrayId) {
        let is_private = self.function.arrays[array.0].space == Space::Private;
        self.has_effects |= !is_private || self.function.is_param(Holder::Array(array));
        self.note_memory_write(Write::Array(array));
    }

    /// Does `work` on whichever view a value is.
    pub fn on_each_view(&mut self, array: &Value, work: &mut dyn FnMut(&mut Self, &View) -> Res<()>) -> Res<()> {
        if let Value::Array(view) = array {
            return work(self, view);
        }
        let mut branches = Vec::new();
        for (when, view) in alternatives(array) {
            branches.push((when, self.capture(|lowerer| work(lowerer, view))?.0));
        }
        let span = self.span;
        let chain = branches.into_iter().rev().reduce(|(_, otherwise), (condition, then)| {
            (Expr::bool(true), vec![Stmt { kind: StmtKind::If { condition, then, otherwise }, span }])
        });
        self.out.extend(chain.expect("there is a view").1);
        Ok(())
    }

    /// `place = value`, or with an operator `place += value` and its kin.
    pub fn store_or_update(&mut self, place: Place, op: Option<ast::Operator>, value: Scalar, span: Span) -> Res<()> {
        let Some(op) = op else { return self.store(place, value, span) };
        let mut current = self.read(place.clone());
        self.mark_update(&mut current.expr, span);
        let result = self.operator(op, (current, span), (value, span), self.span, false)?;
        self.store(place, result, self.span)
    }

    /// Marks the load of an element that other work-items can reach.
    pub fn mark_update(&mut self, element: &mut Expr, span: Span) {
        if matches!(&element.kind, ExprKind::Load(place) if self.function.arrays[place.array.0].space != Space::Private)
        {
            element.mark = Mark::Updated(self.site(span, SiteKind::Update));
        }
    }

    /// A fault unless two lengths are equal.
    pub fn require_length(&mut self, length: Expr, wanted: Expr, span: Span) {
        if !self.are_same(&length, &wanted) {
            self.fault_if(
                compared(&length, Comparison::NotEqual, &wanted),
                SiteKind::Lengths,
                vec![length, wanted],
                span,
            );
        }
    }

    /// Whether two integers in views' geometries are sure to be equal.
    pub fn are_same(&self, a: &Expr, b: &Expr) -> bool {
        let spelled_out = |expr: &Expr| {
            let (mut expr, mut budget) = (expr.clone(), 20);
            while budget > 0 && expr.any(&mut |expr| expr.as_var().is_some_and(|var| self.pinned.contains_key(&var))) {
                expr.each_mut(&mut |expr| {
                    if let Some(value) = expr.as_var().and_then(|var| self.pinned.get(&var)).filter(|_| budget > 0) {
                        (*expr, budget) = (value.clone(), budget - 1);
                    }
                });
            }
            let mut is_fixed = true;
            expr.each_mut(&mut |expr| {
                expr.mark = Mark::None;
                is_fixed &= !matches!(expr.kind, ExprKind::Load(_) | ExprKind::Call(..));
                if let ExprKind::Index(site, _) = &mut expr.kind {
                    *site = None;
                }
            });
            is_fixed.then_some(expr)
        };
        a == b && a.is_stable() || spelled_out(a).is_some_and(|a| Some(a) == spelled_out(b))
    }
}
