//! Subscripts. Indexing an array gives a reference to its elements, which is then read or written.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{I64, U64};
use crate::front::library::arrays::ArrayFunction;
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::types::geometry::Pick;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Kind;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::limits;

/// What an index is out of bounds for.
struct Indexed<'a> {
    name: &'a str,
    /// If it has several.
    axis: Option<usize>,
}

fn fancy_index(span: Span) -> Fail {
    Diagnostic::new(span, "NumPy would take this index as a list of positions, which kernels do not support")
        .help("for one index on each axis, write `a[tuple(cell)]`; for a mask, use `np.where`")
        .into()
}

impl Lowerer<'_, '_> {
    /// As [`Lowerer::expr`], but an element is not yet read, so that it can be indexed further or assigned.
    pub fn reference(&mut self, expr: &ast::Expr) -> Res<Value> {
        let mut value = match expr {
            ast::Expr::Subscript(subscript) => {
                let (owner, index) = self.subscripted(subscript)?;
                self.item_of(owner, index, subscript)?
            }
            ast::Expr::Attribute(attribute) => {
                let owner = self.reference(&attribute.value)?;
                self.attribute(owner, &normal(&attribute.attr), self.span_of(expr))?
            }
            _ => return self.expr(expr),
        };
        self.identify(&mut value, self.span_of(expr));
        Ok(value)
    }

    /// What is indexed, and the index.
    pub fn subscripted(&mut self, subscript: &ast::ExprSubscript) -> Res<(Value, Value)> {
        let mut owner = [self.reference(&subscript.value)?];
        let index = self.after(&mut owner, |lowerer| match &*subscript.slice {
            starred @ ast::Expr::Starred(_) => lowerer.sequence([starred]).map(Value::Tuple),
            index => lowerer.expr(index),
        })?;
        let [owner] = owner;
        Ok((owner, index))
    }

    pub fn item_of(&mut self, owner: Value, index: Value, subscript: &ast::ExprSubscript) -> Res<Value> {
        let span = self.span_of(subscript);
        match (owner, index) {
            (Value::Object(records @ Object { form: Form::Records(_), .. }), Value::Text(field)) => {
                self.attribute(records.into(), &field, span)
            }
            (owner @ Value::Object(Object { form: Form::Records(_), .. }), index) if Self::rank_of(&owner) == 0 => {
                let record = self.load(owner, span)?;
                self.item_of(record, index, subscript)
            }
            (owner, index) if self.is_selection(&owner, &index) => self.select(owner, index, span),
            (Value::Builtin(Builtin::Array(ArrayFunction::Whole("mgrid"))), index) => self.grid(index, span),
            (owner, index) if owner.is_array() => self.index(owner, index, Some(subscript), span),
            (owner, index) if let Some(method) = self.special_method(&owner, "__getitem__")? => {
                self.call_with(method, [index], span)
            }
            (owner, index) if Self::is_sequence(&owner) => self.item(owner, index, &subscript.value, span),
            (Value::Object(dict @ Object { form: Form::Dict(_), .. }), key) => self.look_up(dict, key, None, span),
            (Value::Generic(rank), element) => self.array_type(rank, element, self.span_of(&*subscript.slice)),
            (Value::Function(_) | Value::Builtin(_), _) => {
                Err(Diagnostic::new(span, "cannot index a function").help("call it with round brackets").into())
            }
            (other, _) => Err(Diagnostic::new(span, format!("cannot index {}", other.describe())).into()),
        }
    }

    /// The element that a subscript names, without reading it.
    pub fn element(&mut self, subscript: &ast::ExprSubscript) -> Res<Place> {
        let (owner, index) = self.subscripted(subscript)?;
        let element = self.item_of(owner, index, subscript)?;
        self.expect_element(element, self.span_of(subscript))
    }

    pub fn expect_element(&self, value: Value, span: Span) -> Res<Place> {
        match value {
            Value::Array(view) if view.geometry.axes.is_empty() => Ok(view.place(&[])),
            Value::Array(View { array, .. }) if !array.is_heap => {
                let message =
                    format!("this is a row, not an element: `{}` has {} dimensions", array.name, array.shape.len());
                Err(Diagnostic::new(span, message).help("give an index for each dimension").into())
            }
            _ => Err(Diagnostic::new(span, "expected an array's element").into()),
        }
    }

    /// The element that an argument such as `a[k]` names.
    pub fn written_element(&mut self, element: &ast::Expr) -> Res<Place> {
        match element {
            ast::Expr::Subscript(subscript) => self.element(subscript),
            other => Err(Diagnostic::new(self.span_of(other), "expected an array's element, such as `a[k]`").into()),
        }
    }

    /// What a name or attribute means, with no code and no error. Anything else may be costly to lower twice.
    pub fn peek(&mut self, expr: &ast::Expr) -> Option<Value> {
        let is_path =
            expr.is_name_expr() || matches!(expr, ast::Expr::Attribute(attribute) if attribute.value.is_name_expr());
        is_path.then(|| self.glance(expr))?
    }

    /// The element type of the array under any subscripts.
    pub fn root_dtype(&mut self, expr: &ast::Expr) -> Option<crate::dtype::DType> {
        match expr {
            ast::Expr::Subscript(subscript) => self.root_dtype(&subscript.value),
            _ => self.peek(expr).filter(Value::is_numeric_array).map(|array| Self::dtype_of(&array)),
        }
    }

    /// `array[index]`, where the index may be a tuple.
    pub fn index(
        &mut self,
        mut array: Value,
        index: Value,
        written: Option<&ast::ExprSubscript>,
        span: Span,
    ) -> Res<Value> {
        let indices = if let Value::Tuple(indices) = index { indices } else { vec![index] };
        let (shape, name) = (self.shape_of(&array), self.name_for(&array, written));
        let count = indices.iter().filter(|index| !matches!(index, Value::None | Value::Ellipsis)).count();
        if shape.is_empty() {
            return Err(Diagnostic::new(span, "there are more indices here than the array has dimensions").into());
        } else if count > shape.len() {
            let plural = if shape.len() == 1 { "" } else { "s" };
            let message = format!("`{name}` has {} dimension{plural} here, and is given {count} indices", shape.len());
            return Err(Diagnostic::new(span, message).into());
        } else if indices.iter().filter(|index| **index == Value::Ellipsis).count() > 1 {
            return Err(Diagnostic::new(span, "an index can have only one ellipsis (`...`)").into());
        }
        // One load of a number can hold its checks itself. Anything else would repeat them, or make them out of order.
        let is_repeated = !matches!(&array, Value::Array(view) if view.element_rank == 0)
            || indices.iter().any(|index| !matches!(index, Value::Scalar(_)));
        if is_repeated && !array.is_tensor() {
            self.settle(&mut array);
        }
        let (shape, mut picks, mut axis) = (self.shape_of(&array), Vec::new(), 0);
        let parts =
            written.and_then(|written| syntax::unpacked(&written.slice)).filter(|parts| parts.len() == indices.len());
        for (position, index) in indices.into_iter().enumerate() {
            let written = parts.map(|parts| &parts[position]).or(written.map(|written| &*written.slice));
            let index_span = written.map_or(span, |written| self.span_of(written));
            let (pick, repeats) = match index {
                Value::None => (Pick::Repeat(number(1)), 1),
                Value::Ellipsis => (Pick::All, shape.len() - count),
                Value::Object(slice @ Object { form: Form::Slice, .. }) => {
                    (self.pick_slice(slice, shape[axis].clone(), index_span)?, 1)
                }
                _ if index.is_numeric_array() || Self::is_sequence(&index) => return Err(fancy_index(index_span)),
                _ => {
                    let indexed = Indexed { name: &name, axis: Self::axis_for_message(&array, axis, shape.len()) };
                    let mut at =
                        self.checked_index(index, shape[axis].clone(), indexed, !array.is_stored(), index_span, span)?;
                    if is_repeated {
                        self.pin_expr("at", &mut at);
                    }
                    (Pick::At(at), 1)
                }
            };
            axis += if matches!(pick, Pick::Repeat(_)) { 0 } else { repeats };
            picks.extend(std::iter::repeat_n(pick, repeats));
        }
        self.take(&mut array, &picks);
        self.within_rank(array, span)
    }

    pub fn within_rank(&self, array: Value, span: Span) -> Res<Value> {
        if self.shape_of(&array).len() > limits::MAX_RANK {
            return Err(
                Diagnostic::new(span, format!("this has more axes than the limit of {}", limits::MAX_RANK)).into()
            );
        }
        Ok(array)
    }

    fn name_for(&self, array: &Value, written: Option<&ast::ExprSubscript>) -> Name {
        let is_whole_or_row = |view: &View| view.geometry.axes[..view.rank()].iter().all(|axis| axis.length.is_none());
        let text = written.map(|written| self.scope.file.text(self.span_of(&*written.value)));
        match array {
            Value::Array(view) if !view.array.name.is_empty() && is_whole_or_row(view) => view.array.name.clone(),
            _ => text.filter(|text| text.len() <= 40 && !text.contains('\n')).unwrap_or("array").into(),
        }
    }

    fn axis_for_message(array: &Value, axis: usize, axes: usize) -> Option<usize> {
        match array {
            Value::Array(view) if view.geometry.axes[..view.rank()].iter().all(|axis| axis.length.is_none()) => {
                view.geometry.axes[axis]
                    .along
                    .filter(|_| view.array.shape.len() - view.element_rank > 1 || axis >= view.rank())
            }
            _ => (axes > 1).then_some(axis),
        }
    }

    /// A constant index into what `is_value`, and has no memory, must be in range.
    fn checked_index(
        &mut self,
        index: Value,
        length: Expr,
        indexed: Indexed,
        is_value: bool,
        index_span: Span,
        span: Span,
    ) -> Res<Expr> {
        let index = self.expect_integer(index, "an index", index_span)?;
        if index.class().kind() == Kind::Bool {
            return Err(Diagnostic::new(index_span, "an index cannot be a `bool`, which NumPy would take as a mask")
                .help("convert it with `int(...)`")
                .into());
        }
        let (known, index) = (index.known_int().filter(|_| is_value), self.as_index(index, index_span)?);
        if let (Some(at), Some(length)) = (known.or(index.as_int()), length.as_int())
            && (-length..length).contains(&at)
            && (is_value || !self.is_sanitised())
        {
            return Ok(if at < 0 || !index.is_literal() { Expr::int(at.rem_euclid(length), I64) } else { index });
        }
        if let (Some(at), Some(length), true) = (index.as_int(), length.as_int(), is_value) {
            return Err(
                Diagnostic::new(index_span, format!("index {at} is out of range for a length of {length}")).into()
            );
        }
        let site = self.site(span, SiteKind::Index { array: indexed.name.into(), axis: indexed.axis });
        Ok(Expr::new(ExprKind::Index(Some(site), Box::new([index, length])), I64))
    }

    pub fn as_index(&mut self, integer: Scalar, span: Span) -> Res<Expr> {
        match integer.dtype() {
            // Past `i64` it would turn negative and count from the end.
            U64 => Ok(Expr::binary(BinaryOp::Min, integer.expr, Expr::int(i64::MAX.into(), U64)).to(I64)),
            _ => self.convert(integer, I64, span),
        }
    }
}
