//! A slice's bounds, clamped as Python's are.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::geometry::{Pick, chosen, compared, greatest, least};
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

const ZERO_STEP: &str = "the step of a slice is zero";

/// The start or the stop of a slice.
struct Bound {
    value: Expr,
    is_non_negative: bool,
}

fn int(value: i128) -> Expr {
    Expr::int(value, I64)
}

impl Bound {
    /// As a position from `low` to `low + length`.
    fn clamped(&self, length: &Expr, low: i128) -> Expr {
        let forward = least(self.value.clone(), length.clone().minus(int(-low)));
        let backward = || match self.value.as_int() {
            Some(value) => greatest(length.clone().minus(int(-value)), int(low)),
            None => greatest(length.clone().plus(self.value.clone()), int(low)),
        };
        match self.is_non_negative {
            true => forward,
            false => chosen(compared(&self.value, Comparison::Less, &int(0)), backward(), forward),
        }
    }
}

/// The first position, and how far the last is before the stop, going up.
fn upward(start: Option<&Bound>, stop: Option<&Bound>, length: &Expr) -> (Expr, Expr) {
    // A constant start may lie past the end, where nothing is picked.
    let first = match start {
        Some(Bound { value, is_non_negative: true }) if value.is_literal() => value.clone(),
        Some(bound) => bound.clamped(length, 0),
        None => int(0),
    };
    // Slices of one length are then written alike, as `x[1:-1]` and `x[2:]` are.
    let cut = stop.map_or(Some(0), |stop| stop.value.as_int().filter(|&stop| stop < 0));
    let distance = match (first.as_int().zip(cut), stop) {
        (Some((0, 0)), _) => return (first, length.clone()),
        (Some((first, cut)), _) => length.clone().minus(int(first - cut)),
        (None, None) => return (first.clone(), length.clone().minus(first)),
        (None, Some(stop)) if first.as_int() == Some(0) => return (first, stop.clamped(length, 0)),
        (None, Some(stop)) => stop.clamped(length, 0).minus(first.clone()),
    };
    (first, greatest(distance, int(0)))
}

fn downward(start: Option<&Bound>, stop: Option<&Bound>, length: &Expr) -> (Expr, Expr) {
    let first = start.map_or_else(|| length.clone().minus(int(1)), |start| start.clamped(length, -1));
    let distance = match (start, stop) {
        (None, None) => length.clone(),
        (_, None) => first.clone().plus(int(1)),
        (_, Some(stop)) => greatest(first.clone().minus(stop.clamped(length, -1)), int(0)),
    };
    (first, distance)
}

impl Lowerer<'_, '_> {
    pub fn slice(&mut self, slice: &ast::ExprSlice) -> Res<Value> {
        let mut items = Vec::new();
        for bound in [&slice.lower, &slice.upper, &slice.step] {
            let item =
                self.after(&mut items, |lowerer| bound.as_ref().map_or(Ok(Value::None), |bound| lowerer.expr(bound)))?;
            items.push(item);
        }
        Ok(Object::new(Form::Slice, items).into())
    }

    fn bound(&mut self, value: Value, span: Span) -> Res<Option<Bound>> {
        if value == Value::None {
            return Ok(None);
        }
        let bound: Scalar = self.expect_integer(value, "a bound of a slice", span)?;
        if let Some(known) = &bound.ty.known {
            let limit = i128::from(limits::ELEMENTS);
            let value =
                known.as_i128().unwrap_or(if known.is_negative() { -limit } else { limit }).clamp(-limit, limit);
            return Ok(Some(Bound { value: int(value), is_non_negative: value >= 0 }));
        }
        let (is_non_negative, mut value) = (bound.class().is_non_negative(), self.as_index(bound, span)?);
        self.pin_expr("bound", &mut value);
        Ok(Some(Bound { value, is_non_negative }))
    }

    /// What a slice picks from an axis of this length.
    pub fn pick_slice(&mut self, slice: Object, mut length: Expr, span: Span) -> Res<Pick> {
        let bounds = slice.items.into_iter().map(|item| self.bound(item, span)).collect::<Res<Vec<_>>>()?;
        let (start, stop) = (bounds[0].as_ref(), bounds[1].as_ref());
        let mut step = bounds[2].as_ref().map_or(int(1), |step| step.value.clone());
        match step.as_int() {
            Some(0) => return Err(Diagnostic::new(span, ZERO_STEP).into()),
            Some(1) if start.is_none_or(|start| start.value.as_int() == Some(0)) && stop.is_none() => {
                return Ok(Pick::All);
            }
            Some(_) => {}
            None => {
                self.fault_if(
                    compared(&step, Comparison::Equal, &int(0)),
                    SiteKind::Invalid(ZERO_STEP.into()),
                    Vec::new(),
                    span,
                );
                let limit = i128::from(limits::ELEMENTS);
                step = self.save("step", greatest(least(step, int(limit)), int(-limit)));
            }
        }
        self.pin_expr("length", &mut length);
        let is_upward = match &bounds[2] {
            Some(Bound { is_non_negative: false, .. }) => compared(&step, Comparison::Greater, &int(0)),
            _ => Expr::bool(true),
        };
        let (up, down) = (upward(start, stop, &length), downward(start, stop, &length));
        let (mut start, distance) = (chosen(is_upward.clone(), up.0, down.0), chosen(is_upward.clone(), up.1, down.1));
        let stride = chosen(is_upward, step.clone(), int(0).minus(step.clone()));
        let mut length = match (distance.as_int(), stride.as_int()) {
            (_, Some(1)) => distance,
            (Some(distance), Some(stride)) => int((distance + stride - 1) / stride),
            _ => Expr::binary(BinaryOp::Divide, distance.plus(stride.clone().minus(int(1))), stride).proven(),
        };
        self.pin_expr("start", &mut start);
        self.pin_expr("length", &mut length);
        Ok(Pick::Range { start, step, length })
    }
}
