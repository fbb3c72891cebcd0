//! The Rust types of array elements.

use std::fmt;

use crate::dtype::DType;
use crate::signature::Number;

/// A Rust type that kernels know: `bool`, the sized integers, [`F16`], `f32`, `f64`, and [`Complex`] of the last two.
/// So are `half::f16` and `num_complex::Complex`.
pub trait Element: Copy + Send + Sync + 'static + Sealed {
    /// The type's name in a kernel.
    const DTYPE: DType;
}

/// Keeps `Element` to types that have no padding and, but for `bool`, no invalid bits.
pub trait Sealed {}

macro_rules! elements {
    ($($ty:ty: $dtype:ident),*) => {$(
        impl Sealed for $ty {}
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
elements!(F16: F16, f32: F32, f64: F64, Complex<f32>: C64, Complex<f64>: C128);
elements!(half::f16: F16, num_complex::Complex<f32>: C64, num_complex::Complex<f64>: C128);

/// A complex number, laid out as in C and NumPy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex<T> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

/// An IEEE half-precision number, for storage. It converts to `f32` and `f64` with `From`.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct F16(half::f16);

// So that they can be fields of records.
macro_rules! plain_data {
    ($($ty:ty),*) => {$(
        // SAFETY: it holds floats of one type and no padding, and any bits are a float.
        unsafe impl bytemuck::Zeroable for $ty {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $ty {}
    )*};
}

plain_data!(F16, Complex<f32>, Complex<f64>);

impl F16 {
    /// The nearest half-precision number; a tie goes to the even one.
    pub fn from_f64(value: f64) -> F16 {
        // Rounding twice could make a tie of what is not one. Rounding to odd in the first step cannot.
        let near = value as f32;
        let bits = near.to_bits();
        let odd = match f64::from(near).abs().partial_cmp(&value.abs()) {
            Some(std::cmp::Ordering::Greater) => (bits - 1) | 1,
            Some(std::cmp::Ordering::Less) => bits | 1,
            _ => bits,
        };
        F16(half::f16::from_f32(f32::from_bits(odd)))
    }

    /// The number with these bits.
    pub const fn from_bits(bits: u16) -> F16 {
        F16(half::f16::from_bits(bits))
    }

    /// The number's bits.
    pub const fn to_bits(self) -> u16 {
        self.0.to_bits()
    }
}

impl From<F16> for f32 {
    fn from(value: F16) -> f32 {
        value.0.to_f32()
    }
}

impl From<F16> for f64 {
    fn from(value: F16) -> f64 {
        value.0.to_f64()
    }
}

impl fmt::Debug for F16 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The value of the element at the start of `bytes`.
pub fn decode(dtype: DType, bytes: &[u8]) -> Number {
    let mut word = [0; size_of::<u128>()];
    word[..dtype.size()].copy_from_slice(&bytes[..dtype.size()]);
    let bits = u128::from_le_bytes(word);
    let float = |bits: u128| match dtype.part() {
        DType::F16 => F16::from_bits(bits as u16).into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    };
    let unused = u128::BITS - dtype.bits();
    match dtype {
        DType::Bool => Number::Bool(bits != 0),
        _ if dtype.is_signed() => Number::Int((bits << unused) as i128 >> unused),
        _ if dtype.is_unsigned() => Number::Int(bits as i128),
        _ if dtype.is_float() => Number::Float(float(bits)),
        _ => Number::Complex(float(bits), float(bits >> dtype.part().bits())),
    }
}

/// The element that has this value, which fits its type.
pub fn from_number<T: Element>(number: Number) -> T {
    let float = |value: f64| match T::DTYPE.part() {
        DType::F16 => F16::from_f64(value).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        _ => u128::from(value.to_bits()),
    };
    let bits = match number {
        Number::Bool(value) => value.into(),
        Number::Int(value) => value as u128,
        Number::Float(value) => float(value),
        Number::Complex(re, im) => float(re) | float(im) << T::DTYPE.part().bits(),
    };
    let bytes = if T::DTYPE == DType::Bool { bits.min(1) } else { bits }.to_le_bytes();
    // SAFETY: no element is larger than these bytes, and any bits are valid but a `bool`'s, which are 0 or 1.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_precision_rounds_once() {
        // From `np.float16(x).view(np.uint16)`.
        let tie = 1.0 + 2f64.powi(-11);
        let nudge = 2f64.powi(-40);
        let cases = [(tie, 0x3c00), (tie + nudge, 0x3c01), (-tie - nudge, 0xbc01), (1e300, 0x7c00), (1e-300, 0)];
        for (value, bits) in cases {
            assert_eq!(F16::from_f64(value).to_bits(), bits, "{value}");
        }
    }
}
