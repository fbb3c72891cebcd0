//! The types of arrays, and the private and local arrays that a function makes.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, I64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::passing::Passed;
use crate::front::spellings;
use crate::front::types::compound::Type;
use crate::front::types::geometry::numbers;
use crate::front::types::object::Object;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::limits;
use crate::signature::ParamType;

impl Lowerer<'_, '_> {
    /// `Array[element]` and its kin. With no rank, `Local[element]`.
    pub fn array_type(&mut self, rank: Option<usize>, element: Value, span: Span) -> Res<Value> {
        match (rank, element.as_type().filter(|ty| ty.as_plain().is_none())) {
            (Some(rank), Some(element)) => Ok(Type::Array { rank, element: element.into() }.into()),
            (None, Some(_)) => Err(Diagnostic::new(span, "a `Local` parameter holds only numbers")
                .help("make the array with `local_array(n, vec3)`")
                .into()),
            (_, None) => {
                let dtype = self.expect_element_type(element, span)?;
                Ok(Value::Type(rank.map_or(ParamType::Local(dtype), |rank| ParamType::Array { dtype, rank })))
            }
        }
    }

    pub fn expect_element_type(&mut self, value: Value, span: Span) -> Res<DType> {
        let ty = match &value {
            Value::Type(_) | Value::Class(_) => value.as_type().and_then(|ty| ty.as_plain()),
            Value::Text(text) => self
                .session
                .type_in_string(&self.scope.file, text, spellings::OF_ARGUMENTS)
                .and_then(|ty| ty.as_plain()),
            _ => None,
        };
        let error = || Diagnostic::new(span, format!("expected a type such as `f32`, found {}", value.describe()));
        Ok(ty.and_then(Class::of).ok_or_else(error)?.dtype)
    }

    /// `private_array(shape, dtype)` and `local_array(shape, dtype)`.
    pub fn fixed_array(&mut self, space: Space, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let [(shape, shape_span), (element, element_span)] = arguments.named(["shape", "dtype"])?;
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
        match self.array_type(Some(extents.len()), element, element_span)? {
            Value::Compound(ty) => {
                let leaves = self.session.passed_for(&ty, element_span)?;
                self.new_leaves(&leaves, space, &extents, &written, span)
            }
            ty if self.is_host() && space == Space::Private && extents.iter().all(|&extent| extent > 0) => {
                let dtype = self.expect_element_type(ty, element_span)?;
                self.allocate(dtype, written, true, span).map(Value::Array)
            }
            ty => self.new_array(
                space,
                ty.as_type().and_then(|ty| ty.as_plain()).expect("it is a type").dtype(),
                &extents,
                written,
                span,
            ),
        }
    }

    /// An array for each leaf of an array of tensors or of records.
    fn new_leaves(
        &mut self,
        leaves: &Passed,
        space: Space,
        extents: &[i128],
        written: &[Expr],
        span: Span,
    ) -> Res<Value> {
        let mut each = |items: &[Passed]| {
            items.iter().map(|item| self.new_leaves(item, space, extents, written, span)).collect::<Res<_>>()
        };
        match leaves {
            Passed::Tuple(items) => each(items).map(Value::Tuple),
            Passed::Object(form, items) => Ok(Object::new(form.clone(), each(items)?).into()),
            Passed::Array { frame, .. } => {
                let Array { dtype, ref element_shape, .. } = frame.array;
                let extents =
                    Vec::from_iter(extents.iter().copied().chain(element_shape.iter().map(|&length| length as i128)));
                let written = [written, &numbers(element_shape)].concat();
                let Value::Array(View { id, .. }) = self.new_array(space, dtype, &extents, written, span)? else {
                    unreachable!("it is new")
                };
                self.function.arrays[id.0].element_shape.clone_from(element_shape);
                Ok(Value::Array(View::whole(id, self.function.arrays[id.0].clone())))
            }
            _ => unreachable!("an element has only numbers and tensors in it"),
        }
    }

    /// A private array whose elements are written before they are read.
    pub fn scratch_array(&mut self, name: &str, dtype: DType, shape: &[usize], span: Span) -> Res<View> {
        let extents = Vec::from_iter(shape.iter().map(|&length| length as i128));
        let (mut block, array) =
            self.capture(|lowerer| lowerer.new_array(Space::Private, dtype, &extents, numbers(shape), span))?;
        block.retain(|stmt| !matches!(stmt.kind, StmtKind::Clear(_)));
        self.out.append(&mut block);
        let Value::Array(mut view) = array else { unreachable!("it is new") };
        view.array.name = name.into();
        self.function.arrays[view.id.0].name = name.into();
        Ok(view)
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
            return Err(Diagnostic::new(span, "a fixed array has 1 to 8 dimensions, each at least 1 long").into());
        }
        if !self.scope.in_function {
            return Err(Diagnostic::new(span, "an array this large exists only while a function runs").into());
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
        if let Some(dynamic) = self.dynamic_shared_array(&array, span)? {
            return Ok(dynamic);
        }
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
