//! The element types of arrays and scalars.

use std::fmt;

/// The type of a scalar, or of an array's elements. Their order serves for sorting: it is not that of promotion, and may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DType {
    /// One byte, zero or one.
    Bool,
    /// 8-bit signed integer.
    I8,
    /// 16-bit signed integer.
    I16,
    /// 32-bit signed integer.
    I32,
    /// 64-bit signed integer.
    I64,
    /// 8-bit unsigned integer.
    U8,
    /// 16-bit unsigned integer.
    U16,
    /// 32-bit unsigned integer.
    U32,
    /// 64-bit unsigned integer.
    U64,
    /// IEEE half precision.
    F16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// A complex number of two `F32`.
    C64,
    /// A complex number of two `F64`.
    C128,
}

use DType::*;

impl DType {
    pub(crate) const ALL: [DType; 14] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, C64, C128];

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | C64 => 8,
            C128 => 16,
        }
    }

    /// The name that kernels use, such as `f32`.
    pub const fn name(self) -> &'static str {
        ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "c64", "c128"]
            [self as usize]
    }

    pub(crate) const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// C's usual arithmetic conversions, of two types that are no narrower than an `int`.
    pub(crate) fn common_in_c(self, other: DType) -> DType {
        let rank = |ty: DType| (ty.is_float(), ty.size(), ty.is_unsigned());
        if rank(self) >= rank(other) { self } else { other }
    }

    pub(crate) const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    pub(crate) const fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    pub(crate) const fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub(crate) const fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }

    /// The unsigned integer of its size, unless it is complex.
    pub(crate) fn as_bits(self) -> DType {
        if self.is_complex() {
            self
        } else {
            [DType::U8, DType::U16, DType::U32, DType::U64][self.size().ilog2() as usize]
        }
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, C64 | C128)
    }

    /// The type of a complex number's parts; any other type is its own.
    pub(crate) const fn part(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            other => other,
        }
    }

    /// The least and greatest value of an integer or `Bool`.
    pub(crate) const fn limits(self) -> Option<(i128, i128)> {
        match self {
            Bool => Some((0, 1)),
            _ if self.is_signed() => Some((-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)),
            _ if self.is_unsigned() => Some((0, (1 << self.bits()) - 1)),
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
