//! Reductions of arrays and tensors, and the products that are made of them.

use rustpython_parser::ast::{CmpOp, Operator};

use super::vocabulary::{Builtin, Flavour, Operands};
use super::whole::holds_an_array;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F16, F32, F64, I64, U64};
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::objects::tensors::check_tensor_shape;
use crate::front::types::constant::Const;
use crate::front::types::geometry::{Pick, compared, constant_shape, numbers, positions};
use crate::front::types::object::{Elementwise, Form, Lazy, Object, Recipe, Reduction};
use crate::front::types::ty::{Class, Kind, kind};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

/// NumPy adds up to `PAIRWISE_BLOCK` numbers in this many running sums, and splits any more in two.
pub const PAIRWISE_LANES: usize = 8;
const PAIRWISE_BLOCK: usize = 128;

/// Which axes a reduction is along.
#[derive(Clone, Copy, Default)]
pub struct Along {
    /// With none, it is along all of them.
    pub axis: Option<usize>,
    /// They are left, with a length of one.
    pub keeps_axes: bool,
}

fn step_of(reduction: Reduction) -> Elementwise {
    let library =
        |name: &'static str| Elementwise::Builtin(Builtin::Library(name, Operands::Alike, Flavour::Numpy), name.into());
    match reduction {
        Reduction::Sum | Reduction::SumInOrder => Elementwise::Binary(Operator::Add),
        Reduction::Product => Elementwise::Binary(Operator::Mult),
        Reduction::Any => Elementwise::Binary(Operator::BitOr),
        Reduction::All => Elementwise::Binary(Operator::BitAnd),
        Reduction::Min | Reduction::ArgMin => library("minimum"),
        Reduction::Max | Reduction::ArgMax => library("maximum"),
    }
}

/// The result for no elements, if there is one.
fn identity_of(reduction: Reduction, dtype: DType) -> Option<Scalar> {
    let value = match reduction {
        Reduction::Sum | Reduction::SumInOrder | Reduction::Any => 0,
        Reduction::Product | Reduction::All => 1,
        _ => return None,
    };
    Some(Scalar::constant(Const::int(value).to(dtype), dtype, false))
}

impl Lowerer<'_, '_> {
    pub fn cast_array(&mut self, array: Value, dtype: DType, span: Span) -> Res<Value> {
        if array.is_array() && Self::dtype_of(&array) == dtype {
            Ok(array)
        } else {
            self.map(Elementwise::Cast(dtype), vec![(array, span)], span)
        }
    }

    /// `np.sum` and its kin, with NumPy's types.
    pub fn reduce(
        &mut self,
        reduction: Reduction,
        array: Value,
        along: Along,
        dtype: Option<DType>,
        span: Span,
    ) -> Res<Value> {
        let own = Self::dtype_of(&array);
        let dtype = dtype.unwrap_or(match reduction {
            Reduction::Any | Reduction::All => Bool,
            Reduction::Sum | Reduction::Product if own.is_unsigned() => U64,
            Reduction::Sum | Reduction::Product if kind(own) <= Kind::Int => I64,
            _ => own,
        });
        let is_widened = dtype == F16 && reduction == Reduction::Sum;
        let array = self.cast_array(array, dtype, span)?;
        let array = if is_widened { self.cast_array(array, F32, span)? } else { array };
        let rank = self.shape_of(&array).len();
        let is_pairwise = along.axis.is_none_or(|axis| axis + 1 == rank);
        let reduction = if reduction == Reduction::Sum && !is_pairwise { Reduction::SumInOrder } else { reduction };
        let mut result = self.reduce_axes(reduction, array, along.axis, span)?;
        if reduction == Reduction::SumInOrder && result.is_tensor() && kind(dtype) >= Kind::Float {
            // NumPy's sums start from a zero, which is never negative.
            result = self.map(
                step_of(reduction),
                vec![(Scalar::literal(Const::int(0)).into(), span), (result, span)],
                span,
            )?;
        }
        if is_widened {
            result = self.cast_array(result, dtype, span)?;
        }
        if !along.keeps_axes {
            return Ok(result);
        }
        if let Value::Scalar(only) = result {
            return Ok(Object::tensor(&vec![1; rank], vec![only]).into());
        }
        let axis = along.axis.expect("an array is left only along one axis");
        self.take(&mut result, &[vec![Pick::All; axis], vec![Pick::Repeat(number(1))]].concat());
        self.load(result, span)
    }

    fn reduce_axes(&mut self, reduction: Reduction, mut array: Value, axis: Option<usize>, span: Span) -> Res<Value> {
        Self::set_element_rank(&mut array, 0);
        let mut shape = self.shape_of(&array);
        let is_written_out = |shape: &Vec<usize>| !shape.contains(&0) && (array.is_tensor() || Self::is_short(shape));
        let Some(axis) = axis else {
            if let Some(shape) = constant_shape(&shape).filter(is_written_out) {
                let all = if array.is_tensor() { array } else { self.all_elements(array, &shape)? };
                let line = Object::new(Form::Tensor([all.parts().len()].into()), all.parts().to_vec());
                return self.reduce_line(reduction, line.into(), span).map(Value::Scalar);
            }
            if shape.len() > 1 && matches!(reduction, Reduction::ArgMin | Reduction::ArgMax) {
                return Err(Diagnostic::new(span, "for a slice of several dimensions, this needs an `axis`").into());
            }
            return (0..shape.len())
                .rev()
                .try_fold(array, |rest, axis| self.reduce_axes(reduction, rest, Some(axis), span));
        };
        shape.remove(axis);
        let constant = constant_shape(&shape).filter(is_written_out);
        self.pin("element", &mut array);
        self.permute(&mut array, &Vec::from_iter((0..=shape.len()).filter(|&other| other != axis).chain([axis])));
        let is_position = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let dtype = if is_position { I64 } else { Self::dtype_of(&array) };
        let lazy = Lazy { recipe: Recipe::Reduce(reduction), dtype, span };
        let Some(shape) = constant else {
            return self.within_limit(Object::new(Form::Lazy(lazy), vec![array]).into(), span);
        };
        let array = [array];
        let elements = positions(&shape).map(|position| self.lazy_element(&lazy, &array, &numbers(&position)));
        let mut elements = elements.collect::<Res<Vec<_>>>()?;
        Ok(if shape.is_empty() { elements.remove(0).into() } else { Object::tensor(&shape, elements).into() })
    }

    /// Of an array with one axis, in the type of its elements.
    pub fn reduce_line(&mut self, reduction: Reduction, mut line: Value, span: Span) -> Res<Scalar> {
        if !line.is_tensor() {
            self.pin("element", &mut line);
        }
        let (length, dtype) = (self.length_of(&line), Self::dtype_of(&line));
        self.note_array_code(std::slice::from_ref(&length));
        let is_pairwise = reduction == Reduction::Sum && kind(dtype) >= Kind::Float;
        let is_written_out = |&length: &usize| length > 0 && (line.views().is_empty() || Self::is_short(&[length]));
        let count = length.as_int().map(|length| length as usize).filter(is_written_out);
        let identity = identity_of(reduction, dtype);
        if is_pairwise {
            let sum = match count {
                Some(count) => {
                    let terms = (0..count).map(|at| self.element_of(&line, &[number(at)])).collect::<Res<Vec<_>>>()?;
                    self.pairwise_sum(&terms, span)?
                }
                None => self
                    .call_standard("sums", "pairwise_sum", Arguments::of("sum", [line], span))
                    .and_then(|sum| self.expect_scalar(sum, span))?,
            };
            return self.apply_by_element(&step_of(reduction), identity.into_iter().chain([sum]).collect(), span);
        }
        let is_position = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        if let Some(count) = count.filter(|_| !is_position) {
            let terms = (0..count).map(|at| self.element_of(&line, &[number(at)])).collect::<Res<Vec<_>>>()?;
            return self.fold_terms(reduction, &terms, span);
        }

        let first = match &identity {
            Some(identity) => identity.clone(),
            None => {
                let reason = SiteKind::Invalid("an empty array has no least or greatest element".into());
                self.fault_if(compared(&length, Comparison::Equal, &number(0)), reason, Vec::new(), span);
                self.element_of(&line, &[number(0)])?
            }
        };
        let (result, at) = (self.function.add_var("total", dtype), self.function.add_var("at", I64));
        self.emit(StmtKind::Assign(result, first.expr));
        self.out.extend(is_position.then(|| Stmt::assign(at, number(0))));
        let so_far = Scalar::new(self.function.read(result), Class::sized(dtype));
        let turn = |lowerer: &mut Self, position: Expr| {
            let mut next = lowerer.element_of(&line, std::slice::from_ref(&position))?;
            if is_position {
                lowerer.pin_expr("next", &mut next.expr);
                // The first NaN wins.
                let keeps = if reduction == Reduction::ArgMin { CmpOp::GtE } else { CmpOp::LtE };
                let mut holds = |op, a: &Scalar| {
                    lowerer.comparison(op, (a.clone().into(), span), (so_far.clone().into(), span), span)
                };
                let is_better = holds(keeps, &next)?.negated();
                let is_better = if dtype.is_float() { is_better.and(holds(CmpOp::Eq, &so_far)?) } else { is_better };
                lowerer.emit(
                    Stmt::when(is_better, vec![Stmt::assign(result, next.expr), Stmt::assign(at, position)]).kind,
                );
            } else {
                let combined = lowerer.apply_by_element(&step_of(reduction), vec![so_far.clone(), next], span)?;
                lowerer.emit(StmtKind::Assign(result, combined.expr));
            }
            Ok(())
        };
        match count {
            Some(count) => (1..count).try_for_each(|position| turn(self, number(position)))?,
            None => self.count_up(number(usize::from(identity.is_none())), length, turn)?,
        }
        Ok(if is_position { Scalar::new(self.function.read(at), Class::sized(I64)) } else { so_far })
    }

    fn fold_terms(&mut self, reduction: Reduction, terms: &[Scalar], span: Span) -> Res<Scalar> {
        let step = step_of(reduction);
        terms[1..]
            .iter()
            .try_fold(terms[0].clone(), |so_far, next| self.apply_by_element(&step, vec![so_far, next.clone()], span))
    }

    fn pairwise_sum(&mut self, terms: &[Scalar], span: Span) -> Res<Scalar> {
        let whole = terms.len() - terms.len() % PAIRWISE_LANES;
        let mut sums = Vec::new();
        if terms.len() > PAIRWISE_BLOCK {
            let (first, second) = terms.split_at(terms.len() / 2 - terms.len() / 2 % PAIRWISE_LANES);
            sums = vec![self.pairwise_sum(first, span)?, self.pairwise_sum(second, span)?];
            return self.fold_terms(Reduction::Sum, &sums, span);
        }
        for lane in 0..PAIRWISE_LANES.min(whole) {
            let own = Vec::from_iter(terms[lane..whole].iter().step_by(PAIRWISE_LANES).cloned());
            sums.push(self.fold_terms(Reduction::Sum, &own, span)?);
        }
        while sums.len() > 1 {
            sums = sums.chunks(2).map(|pair| self.fold_terms(Reduction::Sum, pair, span)).collect::<Res<_>>()?;
        }
        self.fold_terms(Reduction::Sum, &[&sums, &terms[whole..]].concat(), span)
    }

    pub fn cast_if_asked(&mut self, value: Value, dtype: Option<DType>, span: Span) -> Res<Value> {
        match dtype {
            Some(dtype) => self.cast_array(value, dtype, span),
            None => Ok(value),
        }
    }

    /// `np.mean`, of integers as `f64` unless a type is `asked` for.
    pub fn mean(
        &mut self,
        array: Value,
        along: Along,
        asked: Option<DType>,
        lost: Option<Argument>,
        span: Span,
    ) -> Res<Value> {
        let (own, shape) = (Self::dtype_of(&array), self.shape_of(&array));
        let count =
            along.axis.map_or_else(|| shape.iter().cloned().fold(number(1), Expr::times), |axis| shape[axis].clone());
        let mut count = (Value::from(Scalar::count(count)), span);
        if let Some(lost) = lost {
            let left = self.binary_values(Operator::Sub, count, lost, span, false)?;
            count = (
                self.builtin_on(
                    Builtin::MinMax(BinaryOp::Max),
                    Arguments::of("max", [left, Scalar::count(number(0)).into()], span),
                )?,
                span,
            );
        }
        let dtype = if kind(own) <= Kind::Int {
            F64
        } else if own == F16 {
            F32
        } else {
            own
        };
        let sum = self.reduce(Reduction::Sum, array, along, asked.or(Some(dtype)), span)?;
        // The count may not fit an `f16`.
        let sum = self.cast_if_asked(sum, (asked == Some(F16)).then_some(F32), span)?;
        let mean = self.map(Elementwise::Binary(Operator::Div), vec![(sum, span), count], span)?;
        self.cast_if_asked(mean, asked.or((own == F16).then_some(own)), span)
    }

    /// The squares of the sizes of the elements.
    pub fn squares(&mut self, mut array: Value, span: Span) -> Res<Value> {
        self.pin("element", &mut array);
        let square = |lowerer: &mut Self, part: Value| {
            lowerer.map(Elementwise::Binary(Operator::Mult), vec![(part.clone(), span), (part, span)], span)
        };
        if !Self::dtype_of(&array).is_complex() {
            return square(self, array);
        }
        let mut parts = Vec::new();
        for imaginary in [false, true] {
            let part = self.map(Elementwise::Part { imaginary }, vec![(array.clone(), span)], span)?;
            parts.push((square(self, part)?, span));
        }
        self.map(Elementwise::Binary(Operator::Add), parts, span)
    }

    /// The sum of all elements, or of those along an axis, in whichever order suits.
    pub fn inner_sum(&mut self, terms: Value, axis: Option<usize>, span: Span) -> Res<Value> {
        let dtype = Self::dtype_of(&terms);
        let reduction = if terms.is_tensor() { Reduction::SumInOrder } else { Reduction::Sum };
        let terms = if dtype == F16 { self.cast_array(terms, F32, span)? } else { terms };
        let sum = self.reduce_axes(reduction, terms, axis, span)?;
        if dtype == F16 { self.cast_array(sum, dtype, span) } else { Ok(sum) }
    }

    /// `left @ right`
    pub fn matrix_product(&mut self, left: Argument, right: Argument, span: Span) -> Res<Value> {
        let (mut left, mut right) = (self.as_numeric(left.0, left.1)?, self.as_numeric(right.0, right.1)?);
        if self.is_host() && [&left, &right].into_iter().any(holds_an_array) {
            return self.call_whole("matmul", vec![left, right], span);
        }
        for side in [&mut left, &mut right] {
            if !(1..=2).contains(&self.shape_of(side).len()) {
                return Err(Diagnostic::new(
                    span,
                    format!("`@` takes vectors and matrices, and is given {}", side.describe()),
                )
                .into());
            }
            Self::set_element_rank(side, 0);
            // Each of its elements would be worked out again for each row or column of the other.
            let is_small =
                constant_shape(&self.shape_of(side)).is_some_and(|shape| check_tensor_shape(&shape, span).is_ok());
            if is_small && self.work_of(side) > PAIRWISE_LANES {
                *side = self.kept(side, span)?.expect("its shape is constant");
            }
        }
        if [&left, &right].into_iter().all(|side| Self::dtype_of(side) == F16) {
            let (left, right) = (self.cast_array(left, F32, span)?, self.cast_array(right, F32, span)?);
            let product = self.matrix_product((left, span), (right, span), span)?;
            return self.cast_array(product, F16, span);
        }
        let (mut rows, mut columns) = (self.shape_of(&left), self.shape_of(&right));
        if rows.len() + columns.len() > 2 || !left.is_tensor() || !right.is_tensor() {
            [&mut left, &mut right].into_iter().for_each(|side| self.pin("factor", side));
            (rows, columns) = (self.shape_of(&left), self.shape_of(&right));
        }
        let (own, other) = (rows.pop().expect("it has an axis"), columns.remove(0));
        if own.is_literal() && other.is_literal() && own != other {
            let message = format!("`@` cannot multiply {} by {}", left.describe(), right.describe());
            return Err(Diagnostic::new(span, message).into());
        }
        self.require_length(own.clone(), other.clone(), span);
        // Both then have one length, which leaves nothing to broadcast.
        let shared =
            Pick::Range { start: number(0), step: number(1), length: if own.is_literal() { own } else { other } };
        let has_tensor = left.is_tensor() || right.is_tensor();
        let is_written_out = |shape: &Vec<usize>| {
            Self::is_short(shape) && !shape.contains(&0) || has_tensor && check_tensor_shape(shape, span).is_ok()
        };
        let constant = constant_shape(&[&rows[..], &columns].concat()).filter(is_written_out);
        if constant.is_none() {
            (left, right) = (self.in_memory(left, span)?, self.in_memory(right, span)?);
        }
        if !columns.is_empty() {
            self.permute(&mut right, &[1, 0]);
        }
        let product = |lowerer: &mut Self, of_left: Vec<Pick>, of_right: Vec<Pick>| {
            let factors = [(left.clone(), of_left), (right.clone(), of_right)].map(|(mut side, picks)| {
                if !(picks.is_empty() && side.is_tensor()) {
                    lowerer.take(&mut side, &[picks, vec![shared.clone()]].concat());
                }
                (side, span)
            });
            let terms = lowerer.map(Elementwise::Binary(Operator::Mult), factors.into(), span)?;
            let last = lowerer.shape_of(&terms).len() - 1;
            lowerer.inner_sum(terms, (last > 0).then_some(last), span)
        };
        let Some(shape) = constant else {
            let (each, repeat) = (
                |lengths: &[Expr]| vec![Pick::All; lengths.len()],
                |lengths: &[Expr]| Vec::from_iter(lengths.iter().cloned().map(Pick::Repeat)),
            );
            return product(self, [each(&rows), repeat(&columns)].concat(), [repeat(&rows), each(&columns)].concat());
        };
        let mut elements = Vec::new();
        for position in positions(&shape) {
            let mut picks = Vec::from_iter(numbers(&position).into_iter().map(Pick::At));
            let of_right = picks.split_off(rows.len());
            let element = product(self, picks, of_right)?;
            elements.push(self.expect_scalar(element, span)?);
        }
        Ok(if shape.is_empty() { elements.remove(0).into() } else { Object::tensor(&shape, elements).into() })
    }
}
