//! The one table of floating-point functions. Each takes and gives floats of one type, and is named as in C.

use crate::dtype::DType;
use crate::target::VectorMath;

#[derive(Debug)]
pub struct Math {
    pub name: &'static str,
    /// Its name in Python's `math`, or "" if that has none with this meaning.
    pub python: &'static str,
    /// Its name in NumPy, or "".
    pub numpy: &'static str,
    pub fold: Fold,
    /// The least libmvec that has it.
    pub vector: Option<VectorMath>,
}

#[derive(Debug)]
pub enum Fold {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Ternary(fn(f64, f64, f64) -> f64),
    Test(fn(f64) -> bool),
}

impl PartialEq for Math {
    fn eq(&self, other: &Math) -> bool {
        self.name == other.name
    }
}

impl Math {
    pub fn arity(&self) -> usize {
        match self.fold {
            Fold::Unary(_) | Fold::Test(_) => 1,
            Fold::Binary(_) => 2,
            Fold::Ternary(_) => 3,
        }
    }

    /// Whether processors have it as an instruction, or as a few.
    pub fn is_instruction(&self) -> bool {
        ["sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "fma", "isnan"].contains(&self.name)
    }

    pub fn is_test(&self) -> bool {
        matches!(self.fold, Fold::Test(_))
    }
}

const BASIC: Option<VectorMath> = Some(VectorMath::Basic);
const FULL: Option<VectorMath> = Some(VectorMath::Full);

macro_rules! table {
    ($($id:ident: $name:literal $python:literal $numpy:literal $shape:ident($fold:expr) $vector:expr;)*) => {
        $(pub static $id: Math =
            Math { name: $name, python: $python, numpy: $numpy, fold: Fold::$shape($fold), vector: $vector };)*
        pub static ALL: &[&Math] = &[$(&$id),*];
    };
}

table! {
    SIN: "sin" "sin" "sin" Unary(f64::sin) BASIC;
    COS: "cos" "cos" "cos" Unary(f64::cos) BASIC;
    TAN: "tan" "tan" "tan" Unary(f64::tan) FULL;
    ASIN: "asin" "asin" "arcsin" Unary(f64::asin) FULL;
    ACOS: "acos" "acos" "arccos" Unary(f64::acos) FULL;
    ATAN: "atan" "atan" "arctan" Unary(f64::atan) FULL;
    ATAN2: "atan2" "atan2" "arctan2" Binary(f64::atan2) FULL;
    SINH: "sinh" "sinh" "sinh" Unary(f64::sinh) FULL;
    COSH: "cosh" "cosh" "cosh" Unary(f64::cosh) FULL;
    TANH: "tanh" "tanh" "tanh" Unary(f64::tanh) FULL;
    ASINH: "asinh" "asinh" "arcsinh" Unary(libm::asinh) FULL;
    ACOSH: "acosh" "acosh" "arccosh" Unary(libm::acosh) FULL;
    ATANH: "atanh" "atanh" "arctanh" Unary(libm::atanh) FULL;
    EXP: "exp" "exp" "exp" Unary(f64::exp) BASIC;
    EXP2: "exp2" "exp2" "exp2" Unary(f64::exp2) FULL;
    EXPM1: "expm1" "expm1" "expm1" Unary(f64::exp_m1) FULL;
    LOG: "log" "log" "log" Unary(f64::ln) BASIC;
    LOG2: "log2" "log2" "log2" Unary(f64::log2) FULL;
    LOG10: "log10" "log10" "log10" Unary(f64::log10) FULL;
    LOG1P: "log1p" "log1p" "log1p" Unary(f64::ln_1p) FULL;
    POW: "pow" "pow" "" Binary(f64::powf) BASIC;
    SQRT: "sqrt" "sqrt" "sqrt" Unary(f64::sqrt) None;
    CBRT: "cbrt" "cbrt" "cbrt" Unary(f64::cbrt) FULL;
    HYPOT: "hypot" "hypot" "hypot" Binary(f64::hypot) FULL;
    ERF: "erf" "erf" "" Unary(libm::erf) FULL;
    ERFC: "erfc" "erfc" "" Unary(libm::erfc) FULL;
    TGAMMA: "tgamma" "gamma" "" Unary(libm::tgamma) None;
    LGAMMA: "lgamma" "lgamma" "" Unary(libm::lgamma) None;
    FABS: "fabs" "fabs" "fabs" Unary(f64::abs) None;
    COPYSIGN: "copysign" "copysign" "copysign" Binary(f64::copysign) None;
    FLOOR: "floor" "" "floor" Unary(f64::floor) None;
    CEIL: "ceil" "" "ceil" Unary(f64::ceil) None;
    TRUNC: "trunc" "" "trunc" Unary(f64::trunc) None;
    RINT: "rint" "" "rint" Unary(f64::round_ties_even) None;
    FMOD: "fmod" "fmod" "fmod" Binary(libm::fmod) None;
    REMAINDER: "remainder" "remainder" "" Binary(libm::remainder) None;
    NEXTAFTER: "nextafter" "nextafter" "nextafter" Binary(libm::nextafter) None;
    FMIN: "fmin" "" "fmin" Binary(f64::min) None;
    FMAX: "fmax" "" "fmax" Binary(f64::max) None;
    FMA: "fma" "fma" "" Ternary(f64::mul_add) None;
    ISNAN: "isnan" "isnan" "isnan" Test(f64::is_nan) None;
}

/// The nearest value of a float type, or of a complex type's parts.
pub fn round_to(value: f64, ty: DType) -> f64 {
    match ty.part() {
        DType::F16 => round_to_half(value),
        DType::F32 => (value as f32).into(),
        _ => value,
    }
}

/// `half`'s own conversion goes through `f32` on some processors, and so rounds twice.
fn round_to_half(value: f64) -> f64 {
    if value.abs() >= 65520.0 {
        return f64::INFINITY.copysign(value);
    }
    let spacing = libm::ldexp(1.0, libm::ilogb(value).clamp(-14, 15) - 10);
    (value / spacing).round_ties_even() * spacing
}
