//! Arrays: indexing, rows, fixed arrays and atomics.

use rustpython_parser::ast;

use super::call::Arguments;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, I64, U64};
use crate::front::spellings;
use crate::front::types::ty::{Class, Kind};
use crate::front::types::value::{Scalar, Value, View};
use crate::ir::*;
use crate::limits;
use crate::signature::ParamType;

impl Lowerer<'_, '_> {
    pub fn subscript(&mut self, subscript: &ast::ExprSubscript) -> Res<Value> {
        let span = self.span_of(subscript);
        let mut owner = [self.expr(&subscript.value)?];
        let index = self.after(&mut owner, |lowerer| lowerer.expr(&subscript.slice))?;
        let [owner] = owner;
        match owner {
            Value::Array(view) => self.index(view, index, &subscript.slice, span),
            Value::Tuple(items) => self.item(items, index, &subscript.value, span),
            Value::Generic(rank) => {
                let dtype = self.expect_element_type(index, self.span_of(&*subscript.slice))?;
                Ok(Value::Type(rank.map_or(ParamType::Local(dtype), |rank| ParamType::Array { dtype, rank })))
            }
            Value::Scalar(_) if subscript.value.is_subscript_expr() => {
                Err(Diagnostic::new(span, "there are more indices here than the array has dimensions").into())
            }
            Value::Function(_) | Value::Builtin(_) => {
                Err(Diagnostic::new(span, "cannot index a function").help("call it with round brackets").into())
            }
            other => Err(Diagnostic::new(span, format!("cannot index {}", other.describe())).into()),
        }
    }

    /// The element that a subscript names, without reading it.
    pub fn element(&mut self, subscript: &ast::ExprSubscript) -> Res<Place> {
        let span = self.span_of(subscript);
        let is_tuple = matches!(self.peek(&subscript.value), Some(Value::Tuple(_)));
        match self.subscript(subscript)? {
            _ if is_tuple => Err(Diagnostic::new(span, "the items of a tuple cannot be changed")
                .help("use `private_array(n, f32)`")
                .into()),
            value => self.expect_element(value, span),
        }
    }

    pub fn expect_element(&self, value: Value, span: Span) -> Res<Place> {
        match value {
            Value::Scalar(Scalar { expr: Expr { kind: ExprKind::Load(place), .. }, .. }) => Ok(place),
            Value::Array(view) => {
                let message = format!(
                    "this is a row, not an element: `{}` has {} dimensions",
                    view.array.name,
                    view.array.shape.len()
                );
                Err(Diagnostic::new(span, message).help("give an index for each dimension").into())
            }
            _ => Err(Diagnostic::new(span, "expected an array's element").into()),
        }
    }

    /// What a name or attribute means, with no code and no error. Anything else may be costly to lower twice.
    pub fn peek(&mut self, expr: &ast::Expr) -> Option<Value> {
        let is_path =
            expr.is_name_expr() || matches!(expr, ast::Expr::Attribute(attribute) if attribute.value.is_name_expr());
        is_path.then(|| self.capture(|lowerer| lowerer.expr(expr)).ok()).flatten().map(|(_, value)| value)
    }

    /// The element type of the array under any subscripts.
    pub fn root_dtype(&mut self, expr: &ast::Expr) -> Option<DType> {
        match expr {
            ast::Expr::Subscript(subscript) => self.root_dtype(&subscript.value),
            _ => {
                if let Some(Value::Array(view)) = self.peek(expr) {
                    Some(view.array.dtype)
                } else {
                    None
                }
            }
        }
    }

    /// `view[index]`, where the index may be a tuple. `written` is where the index was written.
    pub fn index(&mut self, view: View, index: Value, written: &ast::Expr, span: Span) -> Res<Value> {
        let indices = if let Value::Tuple(indices) = index { indices } else { vec![index] };
        if indices.len() > view.rank() {
            let plural = if view.rank() == 1 { "" } else { "s" };
            let message = format!(
                "`{}` has {} dimension{plural} here, and is given {} indices",
                view.array.name,
                view.rank(),
                indices.len()
            );
            return Err(Diagnostic::new(span, message).into());
        }
        let mut value = Value::Array(view);
        for (position, index) in indices.into_iter().enumerate() {
            let Value::Array(view) = value else { unreachable!("the count was checked") };
            let index_span = self.span_of(
                crate::front::source::syntax::unpacked(written)
                    .and_then(|parts| parts.get(position))
                    .unwrap_or(written),
            );
            let index = self.checked_index(&view, index, index_span, span)?;
            value = self.select(view, index);
        }
        Ok(value)
    }

    fn checked_index(&mut self, view: &View, index: Value, index_span: Span, span: Span) -> Res<Expr> {
        let index = self.expect_integer(index, "an index", index_span)?;
        if index.class().kind() == Kind::Bool {
            return Err(Diagnostic::new(index_span, "an index cannot be a `bool`, which NumPy would take as a mask")
                .help("convert it with `int(...)`")
                .into());
        }
        let index = self.as_index(index, index_span)?;
        let extent = self.extent(view, 0);
        if let (Some(at), Some(length)) = (index.as_int(), extent.as_int())
            && (-length..length).contains(&at)
            && !self.is_sanitised()
        {
            return Ok(if at < 0 { Expr::int(at + length, I64) } else { index });
        }
        let axis = (view.array.shape.len() > 1).then_some(view.rows.len());
        let array = if view.array.name.is_empty() { "array".into() } else { view.array.name.clone() };
        let site = self.site(span, SiteKind::Index { array, axis });
        Ok(Expr::new(ExprKind::Index(Some(site), Box::new([index, extent])), I64))
    }

    pub fn as_index(&mut self, integer: Scalar, span: Span) -> Res<Expr> {
        match integer.dtype() {
            // Past `i64` it would turn negative and count from the end.
            U64 => Ok(Expr::binary(BinaryOp::Min, integer.expr, Expr::int(i64::MAX.into(), U64)).to(I64)),
            _ => self.convert(integer, I64, span),
        }
    }

    /// The row or element at an index that is known to be in bounds.
    pub fn select(&mut self, mut view: View, index: Expr) -> Value {
        view.rows.push(view.start.take().map_or(index.clone(), |start| start.plus(index)));
        if view.rank() > 0 {
            return Value::Array(view);
        }
        Scalar::new(Expr::load(view.id, view.rows, view.array.dtype), Class::sized(view.array.dtype)).into()
    }

    pub fn extent(&self, view: &View, axis: usize) -> Expr {
        let axis = view.rows.len() + axis;
        let extent = match view.array.shape[axis] {
            Dim::Fixed(extent) => Expr::int(extent.into(), I64),
            _ => Expr::new(ExprKind::Extent(view.id, axis), I64),
        };
        view.start.clone().into_iter().fold(extent, Expr::minus)
    }

    fn dtype_of(&self, place: &Place) -> DType {
        self.function.arrays[place.array.0].dtype
    }

    pub fn load(&self, place: Place) -> Scalar {
        let dtype = self.dtype_of(&place);
        Scalar::new(Expr::new(ExprKind::Load(place), dtype), Class::sized(dtype))
    }

    pub fn store(&mut self, place: Place, value: Scalar, span: Span) -> Res<()> {
        let value = self.convert(value, self.dtype_of(&place), span)?;
        self.note_write(place.array);
        self.emit(StmtKind::Store(place, value));
        Ok(())
    }

    fn note_write(&mut self, array: ArrayId) {
        let is_private = self.function.arrays[array.0].space == Space::Private;
        self.has_effects |= !is_private || self.function.is_param(Holder::Array(array));
    }

    /// The element that an argument such as `a[k]` names.
    pub fn written_element(&mut self, element: &ast::Expr) -> Res<Place> {
        match element {
            ast::Expr::Subscript(subscript) => self.element(subscript),
            other => Err(Diagnostic::new(self.span_of(other), "expected an array's element, such as `a[k]`").into()),
        }
    }

    /// `atomic_add(array, index, value)` and its kin.
    pub fn atomic_call(&mut self, op: AtomicOp, call: &ast::ExprCall, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let apart = || {
            Diagnostic::new(span, "an atomic takes the array and the index apart")
                .help("write `atomic_add(a, k, value)`")
        };
        let count = if op == AtomicOp::CompareExchange { 4 } else { 3 };
        if call.args.len() + 1 == count && call.args[0].is_subscript_expr() {
            return Err(apart().into());
        }
        let mut values = arguments.exactly(count)?.into_iter();
        let (Some((Value::Array(view), _)), Some((index, _))) = (values.next(), values.next()) else {
            return Err(apart().into());
        };
        let element = self.index(view, index, &call.args[1], span)?;
        let place = self.expect_element(element, span)?;
        let operands = values.map(|(value, span)| self.expect_scalar(value, span)).collect::<Res<_>>()?;
        self.atomic(op, place, operands, span)
    }

    pub fn atomic(&mut self, op: AtomicOp, place: Place, operands: Vec<Scalar>, span: Span) -> Res<Value> {
        let dtype = self.dtype_of(&place);
        if dtype.is_complex() || dtype.size() < 4 {
            return Err(Diagnostic::new(
                span,
                format!("atomics take 32- and 64-bit integers and floats, and this array holds {dtype}"),
            )
            .into());
        }
        if dtype.is_float() && op.is_bitwise() {
            return Err(
                Diagnostic::new(span, format!("bitwise atomics take integers, and this array holds {dtype}")).into()
            );
        }
        if self.function.arrays[place.array.0].space == Space::Private {
            return Err(Diagnostic::new(span, "atomics are for global and local memory, and this array is private")
                .help("assign to it as usual")
                .into());
        }
        let operands = operands.into_iter().map(|operand| self.convert(operand, dtype, span)).collect::<Res<_>>()?;
        let old = self.function.add_var("old", dtype);
        self.has_effects = true;
        self.emit(StmtKind::Atomic { op, place, operands, result: Some(old) });
        Ok(Scalar::new(self.function.read(old), Class::sized(dtype)).into())
    }

    pub fn expect_element_type(&mut self, value: Value, span: Span) -> Res<DType> {
        let ty = match &value {
            Value::Type(ty) => Some(*ty),
            Value::Text(text) => self.session.type_in_string(&self.scope.file, text, spellings::OF_ARGUMENTS),
            _ => None,
        };
        let error = || Diagnostic::new(span, format!("expected a type such as `f32`, found {}", value.describe()));
        Ok(ty.and_then(Class::of).ok_or_else(error)?.dtype)
    }

    /// `private_array(shape, dtype)` and `local_array(shape, dtype)`.
    pub fn fixed_array(&mut self, space: Space, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let [(shape, shape_span), (dtype, dtype_span)] = arguments.named(["shape", "dtype"])?;
        let dtype = self.expect_element_type(dtype, dtype_span)?;
        let (mut extents, mut written) = (Vec::new(), Vec::new());
        for extent in if let Value::Tuple(extents) = shape { extents } else { vec![shape] } {
            let Scalar { expr, ty } = self.expect_integer(extent, "a length", shape_span)?;
            let extent = ty.known.map(|known| known.as_i128().unwrap_or(i128::MAX));
            written.push(if expr.is_literal() { expr } else { Expr::int(extent.unwrap_or(0), I64) });
            let help = if space == Space::Local {
                "for a size that the launch chooses, take a `Local[...]` parameter"
            } else {
                "use a constant upper bound"
            };
            extents.push(extent.ok_or_else(|| {
                Diagnostic::new(shape_span, "the shape of a fixed array must be a constant").help(help)
            })?);
        }
        self.new_array(space, dtype, &extents, written, span)
    }

    pub fn new_array(
        &mut self,
        space: Space,
        dtype: DType,
        extents: &[i128],
        written: Vec<Expr>,
        span: Span,
    ) -> Res<Value> {
        let limit = if space == Space::Local { limits::LOCAL_BYTES } else { limits::PRIVATE_BYTES };
        if !(1..=limits::MAX_RANK).contains(&extents.len()) || extents.iter().any(|&extent| extent < 1) {
            return Err(Diagnostic::new(span, "a fixed array has one to eight dimensions, each at least 1 long").into());
        }
        if extents.iter().fold(dtype.size() as i128, |bytes, &extent| bytes.saturating_mul(extent)) > limit as i128 {
            return Err(Diagnostic::new(span, format!("this array is larger than the limit of {} KiB", limit >> 10))
                .help("pass an array to the kernel instead")
                .into());
        }
        let shape = extents.iter().map(|&extent| Dim::Fixed(extent as i64)).collect();
        let array = Array::new("", dtype, space, shape);
        let id = self.add_fixed_array(array.clone(), span)?;
        if space == Space::Private {
            self.emit(StmtKind::Clear(id));
        }
        self.emit(StmtKind::Declare(id, written));
        Ok(Value::Array(View::whole(id, array)))
    }

    pub fn add_fixed_array(&mut self, array: Array, span: Span) -> Res<ArrayId> {
        let is_local = |array: &Array| array.space == Space::Local;
        if is_local(&array)
            && self.function.arrays.iter().filter(|array| is_local(array)).count() >= limits::LOCAL_ARRAYS
        {
            let message = format!("the kernel has more local arrays than the limit of {}", limits::LOCAL_ARRAYS);
            return Err(Diagnostic::new(span, message)
                .note("each call of a helper has local arrays of its own")
                .into());
        }
        Ok(self.function.add_array(array))
    }
}
