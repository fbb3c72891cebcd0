//! The numeric functions of Python, `math` and NumPy, and the types that they give.

use rustpython_parser::ast::Operator;

use super::vocabulary::{Flavour, Operands};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F16, F64, I64};
use crate::front::lower::arithmetic::Operand;
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::object::Elementwise;
use crate::front::types::ty::{Class, Kind, Ty, promote_sized};
use crate::front::types::value::{Scalar, Value};
use crate::ir::math::{self, Fold, Math};
use crate::ir::{BinaryOp, Expr, Mark, UnaryOp};

/// The functions of the support library that constants are commonly made with.
fn fold_library(name: &str, operand: &Const) -> Option<Const> {
    let [real, imaginary] = operand.parts();
    match name {
        "radians" => Some(Const::Float(real.to_radians())),
        "degrees" => Some(Const::Float(real.to_degrees())),
        // The library itself has the rules for infinities and NaNs.
        "complex_exp" if real.exp().is_finite() && imaginary.is_finite() => {
            Some(Const::Complex(real.exp() * imaginary.cos(), real.exp() * imaginary.sin()))
        }
        "complex_sqrt" if imaginary == 0.0 && !real.is_nan() => {
            let (along, across) = if real < 0.0 { (0.0, (-real).sqrt()) } else { (real.abs().sqrt(), 0.0) };
            Some(Const::Complex(along, across.copysign(imaginary)))
        }
        _ => None,
    }
}

impl Lowerer<'_, '_> {
    fn scalars(&self, arguments: Vec<Argument>) -> Res<Vec<Operand>> {
        arguments.into_iter().map(|(value, span)| Ok((self.expect_scalar(value, span)?, span))).collect()
    }

    pub fn operands<const N: usize>(&self, arguments: Arguments) -> Res<[Operand; N]> {
        let mut all = self.scalars(arguments.exactly(N)?)?.into_iter();
        Ok(std::array::from_fn(|_| all.next().expect("the count was checked")))
    }

    /// `f32(x)`, `int(x)`, `complex(re, im)` and the like.
    pub fn construct(&mut self, class: Class, arguments: Arguments) -> Res<Scalar> {
        let span = arguments.span;
        match arguments.positional.as_slice() {
            [] if arguments.keywords.is_empty() => {
                Ok(Scalar::constant(Const::int(0).to(class.dtype), class.dtype, class.python))
            }
            [(Value::Text(text), _)]
                if class.dtype.is_float()
                    && let Ok(value) = text.trim().parse() =>
            {
                self.cast(Scalar::literal(Const::Float(value)), class, span)
            }
            [_, _] if class.dtype.is_complex() => {
                let part = Class::new(class.dtype.part(), class.python);
                let [(real, _), (imaginary, _)] = self.operands(arguments)?;
                let (real, imaginary) = (self.cast(real, part, span)?, self.cast(imaginary, part, span)?);
                Ok(match (&real.ty.known, &imaginary.ty.known) {
                    (Some(a), Some(b)) => {
                        Scalar::constant(Const::Complex(a.parts()[0], b.parts()[0]), class.dtype, class.python)
                    }
                    _ => Scalar::new(Expr::complex(real.expr, imaginary.expr), class),
                })
            }
            _ => {
                let [(value, _)] = self.operands(arguments)?;
                self.written_cast(value, class, span)
            }
        }
    }

    /// NumPy's functions give sized results for Python scalars too.
    fn sized_for(&mut self, flavour: Flavour, value: Scalar, span: Span) -> Res<Scalar> {
        let class = Class::sized(value.class().computed().dtype);
        if flavour == Flavour::Numpy && value.class().python { self.cast(value, class, span) } else { Ok(value) }
    }

    pub fn abs(&mut self, flavour: Flavour, arguments: Arguments) -> Res<Scalar> {
        let [(value, span)] = self.operands(arguments)?;
        let value = self.sized_for(flavour, value, span)?;
        let class = match value.class() {
            class if !class.python && class.is_non_negative() => return Ok(value),
            class if class.python && class.kind() <= Kind::Int => Class::count(),
            class if class.mostly.is_some() && class.kind() == Kind::Float => class,
            class => Class::new(class.dtype.part(), class.python),
        };
        let known = value.ty.known.as_ref().map(Const::abs);
        self.apply_unary(UnaryOp::Abs, value, known, class, span)
    }

    pub fn min_max(&mut self, op: BinaryOp, arguments: Arguments) -> Res<Scalar> {
        let (span, name) = (arguments.span, arguments.callee.clone());
        let operands = match arguments.by_position()?.as_mut_slice() {
            [(Value::Tuple(items), span)] if !items.is_empty() => items.drain(..).map(|item| (item, *span)).collect(),
            [] | [_] => {
                return Err(Diagnostic::new(span, format!("`{name}` takes two or more numbers in a kernel"))
                    .help("for an array, write a loop")
                    .into());
            }
            several => several.to_vec(),
        };
        let mut operands = self.scalars(operands)?.into_iter().map(|(operand, _)| operand);
        let first = operands.next().expect("there is at least one");
        operands.try_fold(first, |best, next| {
            if best.dtype().is_complex() || next.dtype().is_complex() {
                return Err(Diagnostic::new(span, "complex numbers have no order").into());
            }
            if let (Some(a), Some(b), true) =
                (&best.ty.known, &next.ty.known, best.expr.is_literal() && next.expr.is_literal())
            {
                let better = if op == BinaryOp::Min { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
                if best.class().python && next.class().python {
                    return Ok(if b.compare(a) == Some(better) { next } else { best });
                }
            }
            let at_least_zero =
                op == BinaryOp::Max && (best.class().is_non_negative() || next.class().is_non_negative());
            let known = best.ty.known.clone().zip(next.ty.known.clone());
            let (class, [a, b]) = self.joined(best, next, span)?;
            let known =
                known.and_then(|(a, b)| Const::binary(op, &a.to(class.dtype), &b.to(class.dtype)).ok().flatten());
            let class = if at_least_zero && class.python && class.dtype == I64 {
                class.at_run_time().non_negative()
            } else {
                class.at_run_time()
            };
            let op = match op {
                BinaryOp::Min if class.dtype == Bool => BinaryOp::BitAnd,
                BinaryOp::Max if class.dtype == Bool => BinaryOp::BitOr,
                op => op,
            };
            let ty = known.map_or(class.into(), |known| Ty::constant(known, class.dtype, class.python));
            let mark = if class.python && class.dtype == F64 { Mark::Mixed } else { Mark::None };
            Ok(Scalar { expr: self.shallow(Expr::binary(op, a, b).marked(mark)), ty })
        })
    }

    pub fn round(&mut self, flavour: Flavour, arguments: Arguments) -> Res<Scalar> {
        if arguments.positional.len() == 2 {
            let error = Diagnostic::new(arguments.span, "`round` to a number of digits is not supported in kernels");
            return Err(error.help("scale the value, as in `round(x * 100) / 100`").into());
        }
        let [(value, span)] = self.operands(arguments)?;
        match (flavour, self.sized_for(flavour, value, span)?) {
            (Flavour::Numpy, value) if value.dtype().is_integer() => Ok(value),
            (Flavour::Numpy, value) => self.float_function(&math::RINT, flavour, vec![(value, span)], span),
            (Flavour::Python, value) => self.rounded_to_int(&math::RINT, (value, span)),
        }
    }

    pub fn rounded_to_int(&mut self, rounding: &'static Math, (mut value, span): Operand) -> Res<Scalar> {
        if value.class().kind() >= Kind::Float && *rounding != math::TRUNC {
            value = self.float_function(rounding, Flavour::Python, vec![(value, span)], span)?;
        }
        self.cast(value, Class::python(I64), span)
    }

    pub fn divmod(&mut self, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        if arguments.positional.iter().any(|(value, _)| value.is_numeric_array()) {
            let mut operands = Vec::from(arguments.named(["x1", "x2"])?);
            operands.iter_mut().for_each(|(value, _)| self.pin("operand", value));
            let each =
                [Operator::FloorDiv, Operator::Mod].map(|op| self.map(Elementwise::Binary(op), operands.clone(), span));
            return each.into_iter().collect::<Res<_>>().map(Value::Tuple);
        }
        let [left, right] = self
            .operands(arguments)?
            .map(|(Scalar { expr, ty }, span)| (Scalar { expr: self.repeatable("operand", expr), ty }, span));
        let quotient = self.arithmetic(BinaryOp::FloorDivide, left.clone(), right.clone(), span)?;
        Ok(Value::Tuple(vec![quotient.into(), self.arithmetic(BinaryOp::Modulo, left, right, span)?.into()]))
    }

    pub fn ufunc(&mut self, op: BinaryOp, arguments: Arguments) -> Res<Scalar> {
        let span = arguments.span;
        let [(mut left, left_span), right] = self.operands(arguments)?;
        if right.0.class().python {
            left = self.sized_for(Flavour::Numpy, left, span)?;
        }
        self.arithmetic(op, (left, left_span), right, span)
    }

    pub fn math(&mut self, function: &'static Math, flavour: Flavour, mut arguments: Arguments) -> Res<Value> {
        let (span, count) = (arguments.span, arguments.positional.len());
        let is_complex = |(value, _): &Argument| matches!(value, Value::Scalar(z) if z.dtype().is_complex());
        if flavour == Flavour::Numpy && arguments.positional.iter().any(is_complex) {
            return self.library(&format!("complex_{}", function.name), Operands::Alike, flavour, arguments);
        }
        if flavour == Flavour::Python && (*function == math::LOG && count == 2 || *function == math::HYPOT && count > 2)
        {
            let mut operands = self.scalars(arguments.by_position()?)?;
            let class = self.float_class(flavour, &operands, span)?;
            for (operand, span) in &mut operands {
                *operand = self.cast(operand.clone(), class, *span)?;
            }
            let (first, rest) = (operands[0].clone(), operands.split_off(1));
            return Ok(Value::Scalar(if *function == math::LOG {
                let (above, below) = (
                    self.float_function(function, flavour, operands, span)?,
                    self.float_function(function, flavour, rest, span)?,
                );
                self.arithmetic(BinaryOp::Divide, (above, span), (below, span), span)?
            } else {
                rest.into_iter().try_fold(first.0, |sum, next| {
                    self.float_function(function, flavour, vec![(sum, span), next], span)
                })?
            }));
        }
        arguments.callee = arguments.callee.rsplit('.').next().unwrap_or_default().to_owned();
        let mut operands = self.scalars(arguments.exactly(function.arity())?)?;
        if flavour == Flavour::Numpy && operands.iter().all(|(operand, _)| operand.class().kind() <= Kind::Int) {
            let class = Class::sized(self.common_class(&operands, span)?.dtype);
            let op = [("fmod", BinaryOp::Remainder), ("fmin", BinaryOp::Min), ("fmax", BinaryOp::Max)]
                .into_iter()
                .find(|(name, _)| *name == function.name);
            if let Some((_, op)) = op.filter(|_| class.dtype != Bool) {
                let right = operands.remove(1);
                return self.apply(op, class, operands.remove(0), right, span).map(Value::Scalar);
            } else if ["floor", "ceil", "trunc"].contains(&function.name) {
                return self.cast(operands.remove(0).0, class, span).map(Value::Scalar);
            }
        }
        self.float_function(function, flavour, operands, span).map(Value::Scalar)
    }

    fn common_class(&self, operands: &[Operand], span: Span) -> Res<Class> {
        let mut classes = operands.iter().map(|(operand, _)| operand.class().computed());
        let first = classes.next().ok_or_else(|| Diagnostic::new(span, "this function needs an argument"))?;
        let common = classes.try_fold(Class::new(first.dtype, first.python), Class::promote);
        Ok(common.unwrap_or(Class::sized(F64)))
    }

    /// The type in which a float function of these operands is computed.
    fn float_class(&self, flavour: Flavour, operands: &[Operand], span: Span) -> Res<Class> {
        let common = self.common_class(operands, span)?;
        let is_sized_float = |(operand, _): &Operand| operand.dtype().is_float() && !operand.class().computed().python;
        Ok(match flavour {
            _ if common.dtype.is_complex() => {
                return Err(Diagnostic::new(span, "this function cannot take a complex number")
                    .help("take `.real`, `.imag` or `abs()`")
                    .into());
            }
            _ if operands.iter().any(is_sized_float) => common,
            Flavour::Python => Class::python(F64),
            // NumPy takes the smallest float that holds each operand, which for mixed signs need not hold their common type.
            Flavour::Numpy if operands.iter().all(|(operand, _)| !operand.class().python) => {
                let least = if self.has_numbas_typing() { DType::F32 } else { F16 };
                let smallest =
                    operands.iter().try_fold(least, |float, (operand, _)| promote_sized(float, operand.dtype()));
                Class::sized(smallest.unwrap_or(F64))
            }
            Flavour::Numpy => Class::sized(promote_sized(common.dtype, F16).unwrap_or(F64)),
        })
    }

    fn float_function(
        &mut self,
        function: &'static Math,
        flavour: Flavour,
        operands: Vec<Operand>,
        span: Span,
    ) -> Res<Scalar> {
        let class = self.float_class(flavour, &operands, span)?;
        let dtype = class.dtype;
        if *function == math::NEXTAFTER && dtype == F16 {
            return Err(Diagnostic::new(span, "`nextafter` cannot take f16 in a kernel").into());
        }
        let known: Option<Vec<f64>> =
            operands.iter().map(|(operand, _)| Some(operand.ty.known.as_ref()?.to(dtype).parts()[0])).collect();
        let exprs =
            operands.into_iter().map(|(operand, span)| self.convert(operand, dtype, span)).collect::<Res<Vec<_>>>()?;
        // A step to the next `f64` says nothing about a narrower type.
        let folds = dtype == F64 || *function != math::NEXTAFTER;
        let result = match (&function.fold, known.as_deref().filter(|_| folds)) {
            (Fold::Test(_), _) if flavour == Flavour::Numpy => {
                return Ok(Scalar::new(Expr::math(function, exprs), Class::sized(Bool)));
            }
            (Fold::Test(test), Some(&[x])) if exprs[0].is_literal() => {
                return Ok(Scalar::condition(Expr::bool(test(x))));
            }
            (Fold::Test(_), _) => return Ok(Scalar::condition(Expr::math(function, exprs))),
            (Fold::Unary(fold), Some(&[x])) => fold(x),
            (Fold::Binary(fold), Some(&[x, y])) => fold(x, y),
            (Fold::Ternary(fold), Some(&[x, y, z])) => fold(x, y, z),
            _ => return Ok(Scalar::new(Expr::math(function, exprs), class)),
        };
        let result = Scalar::constant(Const::Float(result).to(dtype), dtype, class.python);
        Ok(Scalar { expr: result.expr.computed_by(Expr::math(function, exprs)), ..result })
    }

    /// A function of the support library that gives a number, on operands as they are.
    pub fn support(&mut self, name: &str, operands: impl IntoIterator<Item = Scalar>, span: Span) -> Res<Scalar> {
        let result = self.call_support(name, Arguments::of(name, operands.into_iter().map(Value::Scalar), span))?;
        self.expect_scalar(result, span)
    }

    /// A function that the support library defines.
    pub fn library(
        &mut self,
        name: &str,
        preparation: Operands,
        flavour: Flavour,
        mut arguments: Arguments,
    ) -> Res<Value> {
        let span = arguments.span;
        let mut operands = self.scalars(std::mem::take(&mut arguments.positional))?;
        let untouched = operands.split_off(if preparation == Operands::FirstFloat {
            operands.len().min(1)
        } else {
            operands.len()
        });
        let class = match preparation {
            Operands::AsGiven => self.common_class(&operands, span)?,
            Operands::Alike => match self.common_class(&operands, span)?.dtype {
                // NumPy has no such function of booleans, and takes the next type.
                Bool if ["square", "conjugate", "reciprocal"].contains(&name) => Class::sized(DType::I8),
                dtype => Class::sized(dtype),
            },
            _ => self.float_class(flavour, &operands, span)?,
        };
        let folded = match &operands[..] {
            [(Scalar { ty: Ty { known: Some(known), .. }, .. }, _)] if class.dtype.part() == F64 => {
                fold_library(name, known)
            }
            _ => None,
        };
        if let Some(known) = folded {
            return Ok(Scalar::constant(known, class.dtype, class.python).into());
        }
        for (operand, span) in operands {
            arguments.positional.push((Scalar::new(self.convert(operand, class.dtype, span)?, class).into(), span));
        }
        for (operand, span) in untouched {
            let integer = self.expect_integer(operand.into(), "this argument", span)?;
            arguments.positional.push((self.cast(integer, Class::python(DType::I64), span)?.into(), span));
        }
        let is_ordering = class.dtype.is_complex() && ["minimum", "maximum"].contains(&name);
        match self.call_support(&if is_ordering { format!("complex_{name}") } else { name.into() }, arguments)? {
            Value::Scalar(result) => self.sized_for(flavour, result, span).map(Value::Scalar),
            tuple => Ok(tuple),
        }
    }
}
