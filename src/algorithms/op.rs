//! The operators that reductions and scans combine values with.

use std::str::FromStr;

use super::operands::{BUILT_IN, Operands};
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::options::Backend;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::scalar::{self, Shown};
use crate::runtime::function::handle::Function;
use crate::runtime::kernels::module::Module;
use crate::signature::{Number, ParamType};

/// How a reduction or a scan combines two values. It must be associative, and need not be commutative.
///
/// `"sum"`, `"prod"`, `"min"` and `"max"` parse as those, and so does an expression in `a` and `b`, such as `"a ^ b"`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Op {
    /// `a + b`
    Sum,
    /// `a * b`
    Prod,
    /// The lesser; NaN if either is, as in NumPy.
    Min,
    /// The greater; NaN if either is, as in NumPy.
    Max,
    /// A function of two numbers.
    Function(Function),
}

impl From<&Function> for Op {
    fn from(function: &Function) -> Op {
        Op::Function(function.clone())
    }
}

impl FromStr for Op {
    type Err = Error;

    fn from_str(text: &str) -> Result<Op> {
        let is_a_word = text.trim().chars().all(|c| c.is_alphanumeric() || c == '_');
        Ok(match text.trim() {
            "sum" => Op::Sum,
            "prod" => Op::Prod,
            "min" => Op::Min,
            "max" => Op::Max,
            other if is_a_word && other != "a" && other != "b" => {
                return Err(error!(
                    Value,
                    "there is no operator named `{other}`\n  \
                     = help: use sum, prod, min, max, a function, or an expression such as `a ^ b`"
                ));
            }
            expression => {
                let source = format!("def combine(a, b):\n    return ({expression}\n    )\n");
                Op::Function(Module::from_reader("<operator>", source.as_bytes())?.function("combine")?)
            }
        })
    }
}

/// The type in which `op` reduces or scans values of `dtype`. Sums and products widen integers, as NumPy's do.
pub fn result_type(op: &Op, mut dtype: DType) -> Result<DType> {
    match op {
        Op::Sum | Op::Prod if dtype.is_unsigned() => Ok(DType::U64),
        Op::Sum | Op::Prod if dtype.limits().is_some() => Ok(DType::I64),
        Op::Function(function) => {
            // Results are fed back in, and so may widen again.
            for _ in DType::ALL {
                dtype = function.scalar_result(&[ParamType::Sized(dtype); 2])?;
            }
            Ok(dtype)
        }
        _ => Ok(dtype),
    }
}

/// An operator on one type.
#[derive(Clone)]
pub struct Combiner<'a> {
    op: &'a Op,
    pub dtype: DType,
    pub commutes: bool,
}

impl Combiner<'_> {
    /// For results that are stored as `stored`.
    pub fn new(op: &Op, stored: DType) -> Result<Combiner<'_>> {
        let (dtype, commutes) = match op {
            Op::Sum | Op::Prod if stored == DType::F16 => (DType::F32, true),
            Op::Min | Op::Max if stored.is_complex() => return Err(error!(Type, "complex numbers have no order")),
            Op::Function(function) => {
                let types = [ParamType::Sized(stored); 2];
                function.scalar_result(&types)?;
                (stored, function.summary(&types)?.commutes)
            }
            _ => (stored, true),
        };
        Ok(Combiner { op, dtype, commutes })
    }

    /// Operands with the type `T` and the function `combine`.
    pub fn operands(&self) -> Operands {
        let mut operands = Operands::default();
        let combination = match self.op {
            Op::Sum => "a + b".into(),
            Op::Prod => "a * b".into(),
            Op::Min => "np.minimum(a, b)".into(),
            Op::Max => "np.maximum(a, b)".into(),
            Op::Function(function) => operands.call(function, ["a", "b"].map(String::from)),
        };
        operands.dtype("T", self.dtype).define("combine(a, b) -> T", format_args!("return {combination}"));
        operands
    }

    /// The value that changes no other, if it is known.
    pub fn identity(&self) -> Option<Number> {
        let infinities = [f64::NEG_INFINITY, f64::INFINITY].map(Number::Float);
        let [least, greatest] = self.dtype.limits().map_or(infinities, |(a, b)| [a, b].map(Number::Int));
        match self.op {
            Op::Sum => Some(Number::Int(0)),
            Op::Prod => Some(Number::Int(1)),
            Op::Min => Some(greatest),
            Op::Max => Some(least),
            Op::Function(_) => None,
        }
    }

    /// The result for no values at all. As in NumPy, a minimum or a maximum has none.
    pub fn of_nothing(&self) -> Result<Number> {
        let known = self.identity().filter(|_| matches!(self.op, Op::Sum | Op::Prod));
        known.ok_or_else(|| {
            error!(Value, "there is nothing to reduce, and this operator has no identity\n  = help: give `initial`")
        })
    }

    /// Refuses values that would lose their imaginary parts.
    pub fn accept(&self, dtype: DType) -> Result<()> {
        match dtype.is_complex() && !self.dtype.is_complex() && self.dtype != DType::Bool {
            true => Err(error!(Type, "values of {dtype} cannot be combined as {}", self.dtype)),
            false => Ok(()),
        }
    }

    /// `initial` as the kernels take it, with a zero in place of none.
    pub fn initial(&self, initial: Option<Number>) -> Result<Arg<'static>> {
        let number = initial.unwrap_or(Number::Int(0));
        let misfit = |_| error!(Value, "`initial` is {}, which does not fit in {}", Shown(number), self.dtype);
        Ok(Arg::new(Value::Scalar(scalar::convert(number, self.dtype).map_err(misfit)?, ParamType::Sized(self.dtype))))
    }
}

/// What a builder was given as `initial`.
pub fn initial_value(arg: &Arg) -> Result<Number> {
    if let Value::Scalar(number, _) = arg.value { Ok(number) } else { Err(error!(Type, "`initial` must be a number")) }
}

/// As readable source, the kernels that have been made for an operator, or for a function that is given as one.
pub fn kernels_source(op: &Op, backend: Backend) -> String {
    if let Op::Function(function) = op { function.linked() } else { &BUILT_IN }.source(backend)
}
