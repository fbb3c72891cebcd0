//! The types of scalars: NumPy 2's promotion, and what happens where values of two types meet at one use.

use super::constant::Const;
use crate::dtype::DType;
use crate::dtype::DType::*;
use crate::ir::keeps_values;
use crate::signature::ParamType;

#[derive(Clone, Debug, PartialEq)]
pub struct Ty {
    pub class: Class,
    pub known: Option<Const>,
}

/// Whose rules give the types of a function's numbers. Numba's are in `spellings/numba/typing.rs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typing {
    Numpy,
    Numba,
}

impl Typing {
    /// What holds two values that [`Class::join`] cannot, as a `u64` and a signed integer are.
    pub fn last_resort(self) -> Option<Class> {
        (self == Typing::Numba).then(|| Class::sized(F64))
    }
}

/// All that decides how a value takes part in arithmetic. A helper is compiled once for each set of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub dtype: DType,
    /// A Python scalar, which takes the type of a sized value that it meets.
    pub python: bool,
    /// One of a few constants, so it can be converted where it is written rather than where it is used.
    pub literal: bool,
    /// For a Python scalar, a bit for each type that is sure to hold it.
    fits: u16,
    /// The same for the float types that its constants print back from, as 0.1 does from `f32`.
    survives: u16,
    /// It is one of such constants, or else a float of this type. It is held in 64 bits, and computes in this type.
    pub mostly: Option<DType>,
    /// One of its constants is so large or so small that `f32` cannot hold the cube.
    pub is_extreme: bool,
    pub lineage: Lineage,
    /// A Python `int` that may have been cut to 64 bits.
    pub has_64_bits: bool,
}

/// Whether a Python scalar's type is a subclass, as [`ParamType::Subclass`] has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lineage {
    Plain,
    Subclass,
    /// With the number of bits that its class's members use, if that is known.
    Flag(Option<u8>),
}

impl Lineage {
    pub fn is_flag(self) -> bool {
        matches!(self, Lineage::Flag(_))
    }

    pub fn join(self, other: Lineage) -> Lineage {
        if self.is_flag() && other.is_flag() && self != other { Lineage::Flag(None) } else { self.max(other) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Int,
    Float,
    Complex,
}

pub fn kind(dtype: DType) -> Kind {
    match dtype {
        Bool => Kind::Bool,
        F16 | F32 | F64 => Kind::Float,
        C64 | C128 => Kind::Complex,
        _ => Kind::Int,
    }
}

fn set_of(test: impl Fn(DType) -> bool) -> u16 {
    DType::ALL.into_iter().filter(|&dtype| test(dtype)).map(|dtype| 1 << dtype as u16).sum()
}

impl Class {
    pub fn sized(dtype: DType) -> Class {
        Class {
            dtype,
            python: false,
            literal: false,
            fits: 0,
            survives: 0,
            mostly: None,
            is_extreme: false,
            lineage: Lineage::Plain,
            has_64_bits: false,
        }
    }

    /// The Python scalar of the same kind as `like`, known only at run time.
    pub fn python(like: DType) -> Class {
        let dtype = [Bool, I64, F64, C128][kind(like) as usize];
        let fits = set_of(|to| dtype == Bool || matches!(to, I64 | F64 | C128) && kind(to) >= kind(dtype));
        Class { python: true, fits, survives: fits, ..Class::sized(dtype) }
    }

    pub fn subclass(like: DType, flag: bool) -> Class {
        let (plain, lineage) =
            if flag { (Class::count(), Lineage::Flag(None)) } else { (Class::python(like), Lineage::Subclass) };
        Class { lineage, ..plain }
    }

    pub fn with_lineage(self, lineage: Lineage) -> Class {
        Class { lineage, ..self }
    }

    pub fn new(dtype: DType, python: bool) -> Class {
        if python { Class::python(dtype) } else { Class::sized(dtype) }
    }

    /// A Python `int` that is not negative, such as an id or a length.
    pub fn count() -> Class {
        Class::python(I64).non_negative()
    }

    /// See [`crate::front::lower::full_width`].
    pub fn full_width() -> Class {
        Class { has_64_bits: true, ..Class::count() }
    }

    pub fn is_full_width(self) -> bool {
        self.has_64_bits && self.fits(U64)
    }

    /// The same Python `int`, known not to be negative.
    pub fn non_negative(self) -> Class {
        Class { fits: self.fits | 1 << U64 as u16, ..self }
    }

    pub fn of(ty: ParamType) -> Option<Class> {
        match ty {
            ParamType::Sized(dtype) => Some(Class::sized(dtype)),
            ParamType::Python(dtype) => Some(Class::python(dtype)),
            ParamType::Subclass { dtype, flag } => Some(Class::subclass(dtype, flag)),
            _ => None,
        }
    }

    pub fn as_type(self) -> ParamType {
        if self.python { ParamType::Python(self.dtype) } else { ParamType::Sized(self.dtype) }
    }

    /// The class of the same values once they are no longer constants. One too wide for `int` becomes a `u64`.
    pub fn at_run_time(self) -> Class {
        let too_wide = self.python && self.dtype == I64 && !self.fits(I64) && self.fits(U64);
        if too_wide { Class::sized(U64) } else { Class { literal: false, ..self } }
    }

    pub fn fits(self, dtype: DType) -> bool {
        self.fits & 1 << dtype as u16 != 0
    }

    pub fn is_non_negative(self) -> bool {
        self.fits(U64) || self.dtype.is_unsigned() || self.dtype == Bool
    }

    pub fn kind(self) -> Kind {
        kind(self.dtype)
    }

    /// The class that it has in arithmetic.
    pub fn computed(self) -> Class {
        self.mostly.map_or(self, Class::sized)
    }

    /// The type of arithmetic on the two. `None` is for `u64` with a signed integer.
    pub fn promote(self, other: Class) -> Option<Class> {
        self.computed().promote_as_held(other.computed())
    }

    fn promote_as_held(self, other: Class) -> Option<Class> {
        let widest = if self.kind() >= other.kind() { self } else { other };
        let (python, sized) = match (self.python, other.python) {
            (true, true) => return Some(Class::python(widest.dtype)),
            (true, false) if self.lineage == Lineage::Plain => (self, other),
            (false, true) if other.lineage == Lineage::Plain => (other, self),
            _ => return promote_sized(self.dtype, other.dtype).map(Class::sized),
        };
        Some(Class::sized(match (python.dtype, sized.dtype) {
            _ if python.kind() <= sized.kind() => sized.dtype,
            (C128, F16 | F32) => C64,
            (dtype, _) => dtype,
        }))
    }

    /// A type that holds the values of both, if there is one.
    pub fn join(self, other: Class) -> Option<Class> {
        let promoted = self.promote_as_held(other)?;
        let sides = [self, other];
        let survives = sides.iter().filter(|side| side.python).fold(u16::MAX, |all, side| all & side.survives);
        let computed = self.promote(other).filter(|computed| !computed.python && computed.dtype.part() != F64);
        let mostly = computed.map(|computed| computed.dtype).filter(|&dtype| survives & 1 << dtype as u16 != 0);
        let is_extreme = self.is_extreme || other.is_extreme;
        let is_rounded = |side: &Class| side.python && side.kind() >= Kind::Float && !side.fits(promoted.dtype);
        if !promoted.python && promoted.dtype.part() != F64 && sides.iter().any(is_rounded) {
            return Some(Class { survives, mostly, is_extreme, ..Class::python(promoted.dtype) });
        }
        if promoted.python {
            let (literal, fits) = (self.literal && other.literal, self.fits & other.fits);
            let has_64_bits = promoted.dtype == I64 && (self.has_64_bits || other.has_64_bits);
            let lineage = self.lineage.join(other.lineage);
            let joined = Class { literal, fits, survives, mostly, is_extreme, lineage, has_64_bits, ..promoted };
            let too_wide = joined.dtype == I64 && !joined.fits(I64) && self != other;
            return if too_wide { joined.fits(U64).then(|| Class::sized(U64)) } else { Some(joined) };
        }
        let holds = |dtype: DType| {
            [self, other].iter().all(|side| match side.python {
                true => side.fits(dtype) || dtype.part() == F64,
                false => keeps_values(side.dtype, dtype) || dtype.part() == F64,
            })
        };
        let wider = [promoted.dtype, I64, U64, F64, C128].into_iter();
        wider.filter(|&dtype| kind(dtype) == promoted.kind()).find(|&dtype| holds(dtype)).map(Class::sized)
    }
}

pub fn promote_sized(a: DType, b: DType) -> Option<DType> {
    const BY_SIZE: [DType; 14] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64, C64, C128];
    let widest = kind(a).max(kind(b));
    let holds = |from: DType, to: DType| keeps_values(from, to) || to.part() == F64;
    BY_SIZE.into_iter().find(|&to| kind(to) == widest && holds(a, to) && holds(b, to))
}

impl From<Class> for Ty {
    fn from(class: Class) -> Ty {
        Ty { class, known: None }
    }
}

impl Ty {
    pub fn constant(value: Const, dtype: DType, python: bool) -> Ty {
        let class = match python {
            true => Class {
                literal: true,
                fits: set_of(|to| kind(to) >= kind(dtype) && value.fits(to)),
                survives: set_of(|to| kind(to) >= kind(dtype).max(Kind::Float) && value.survives(to)),
                is_extreme: value.is_extreme(),
                ..Class::python(dtype)
            },
            false => Class::sized(dtype),
        };
        Ty { class, known: Some(value) }
    }

    pub fn join_by(&self, other: &Ty, typing: Typing) -> Option<Ty> {
        self.join(other).or_else(|| typing.last_resort().map(Ty::from))
    }

    pub fn join(&self, other: &Ty) -> Option<Ty> {
        if self == other {
            return Some(self.clone());
        }
        let class = self.class.join(other.class)?;
        // Two different constants that both overflow `int`.
        let too_wide = class.python && class.dtype == I64 && !class.fits(I64);
        Some(if too_wide { class.fits(U64).then(|| Class::sized(U64))? } else { class }.into())
    }
}
