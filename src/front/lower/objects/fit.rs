//! Converting a value to the type that a parameter, a field, a variable or a result declares.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::compound::Type;
use crate::front::types::geometry::Pick;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::Value;
use crate::ir::number;
use crate::signature::ParamType;

impl Lowerer<'_, '_> {
    /// `what` names the thing that has the type.
    pub fn fit(&mut self, value: Value, ty: &Type, what: &str, span: Span) -> Res<Value> {
        let given = value.describe();
        let mut fitted = self.fitted(value, ty, what, span)?.ok_or_else(|| {
            Diagnostic::new(span, format!("{what} is {}, and is given {given}", self.session.type_name(ty)))
        })?;
        self.identify(&mut fitted, span);
        Ok(fitted)
    }

    fn fitted(&mut self, value: Value, ty: &Type, what: &str, span: Span) -> Res<Option<Value>> {
        Ok(match (ty, value) {
            (_, value @ Value::Captured(_)) => Some(value),
            (_, Value::Scalar(scalar)) => match ty.as_scalar() {
                Some(class) => Some(self.assigned_as(scalar, class, span)?.into()),
                None => None,
            },
            (&Type::Plain(ty @ (ParamType::Array { .. } | ParamType::Local(_))), value) => {
                self.fit_array(value, ty.dtype(), ty.rank(), &[], span)
            }
            (Type::Tensor(dtype, shape), value) if value.is_numeric_array() || Self::is_sequence(&value) => {
                Some(self.fit_tensor(value, *dtype, shape, span)?)
            }
            (Type::Class(class), value) => Some(value).filter(
                |value| matches!(value.form(), Some(Form::Record(own) | Form::Member(own)) if own.is_kind_of(class)),
            ),
            (Type::Tuple(types), Value::Tuple(items)) if types.len() == items.len() => {
                let fitted = items.into_iter().zip(types).map(|(item, ty)| self.fit(item, ty, what, span));
                Some(Value::Tuple(fitted.collect::<Res<_>>()?))
            }
            (Type::Array { rank, element }, value) => match &**element {
                Type::Tensor(dtype, shape) => self.fit_array(value, *dtype, *rank, shape, span),
                Type::Class(class) => Some(value).filter(|value| {
                    value.form() == Some(&Form::Records(class.clone())) && Self::rank_of(value) == *rank
                }),
                _ => None,
            },
            _ => None,
        })
    }

    /// As an array of `rank` axes whose elements have this shape.
    fn fit_array(
        &mut self,
        mut value: Value,
        dtype: DType,
        rank: usize,
        element: &[usize],
        span: Span,
    ) -> Option<Value> {
        if !value.is_numeric_array()
            || Self::dtype_of(&value) != dtype
            || self.shape_of(&value).len() != rank + element.len()
        {
            return None;
        }
        let lengths = self.shape_of(&value).split_off(rank);
        if lengths.iter().zip(element).any(|(own, &wanted)| own.as_int().is_some_and(|own| own != wanted as i128)) {
            return None;
        }
        if lengths.iter().any(|length| !length.is_literal()) {
            self.pin("element", &mut value);
            let mut picks = vec![Pick::All; rank];
            for (own, &wanted) in self.shape_of(&value).split_off(rank).into_iter().zip(element) {
                self.require_length(own, number(wanted), span);
                picks.push(Pick::Range { start: number(0), step: number(1), length: number(wanted) });
            }
            self.take(&mut value, &picks);
        }
        if !matches!(value, Value::Object(Object { form: Form::Lazy(_), .. })) {
            Self::set_element_rank(&mut value, element.len());
        }
        Some(value)
    }
}
