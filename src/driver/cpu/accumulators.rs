//! Arrays that a kernel accumulates into without atomics. The launching thread has the arrays themselves. Each helper
//! has copies, which it combines into them once that thread has finished.

use crate::abi::{Combine, Updated};
use crate::dtype::DType;

/// A copy starts on a cache line.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy)]
pub struct Accumulators<'a> {
    /// The accumulators are among these.
    pub arrays: &'a [Updated],
    pub words: &'a [u64],
}

impl Accumulators<'_> {
    fn each(&self) -> impl Iterator<Item = (&Updated, Combine)> {
        self.arrays.iter().filter_map(|array| Some((array, array.combine?)))
    }

    fn length(&self, array: &Updated) -> usize {
        self.words[array.axes.clone()].iter().step_by(2).product::<u64>() as usize
    }

    fn bytes(&self, array: &Updated) -> usize {
        self.length(array) * array.dtype.size()
    }

    /// The room that one thread's copies take.
    pub fn copied_bytes(&self) -> usize {
        self.each().map(|(array, _)| self.bytes(array).next_multiple_of(ALIGNMENT)).sum()
    }

    /// Makes empty copies, and gives the launch's words with those in place of the arrays.
    ///
    /// # Safety
    /// `room` is aligned, and is the caller's own for [`Self::copied_bytes`].
    pub unsafe fn open_copies(&self, mut room: *mut u8) -> Vec<u64> {
        let mut words = self.words.to_vec();
        for (array, combine) in self.each() {
            words[array.buffer] = room.expose_provenance() as u64;
            // SAFETY: the caller's promise.
            unsafe {
                (routines(array.dtype).0)(room, self.length(array), combine);
                room = room.add(self.bytes(array).next_multiple_of(ALIGNMENT));
            }
        }
        words
    }

    /// # Safety
    /// `copies` came from [`Self::open_copies`], and no other thread is touching the arrays.
    pub unsafe fn combine_copies(&self, copies: &[u64]) {
        for (array, combine) in self.each() {
            let [to, from] =
                [self.words, copies].map(|words| std::ptr::with_exposed_provenance_mut(words[array.buffer] as usize));
            // SAFETY: the caller's promise.
            unsafe { (routines(array.dtype).1)(to, from, self.length(array), combine) };
        }
    }
}

type Routines = (unsafe fn(*mut u8, usize, Combine), unsafe fn(*mut u8, *mut u8, usize, Combine));

/// What fills a copy with the value that changes nothing, and what combines a copy into an array.
fn routines(dtype: DType) -> Routines {
    macro_rules! of {
        ($ty:ty, $zero:expr, $least:expr, $most:expr, $add:expr) => {
            (
                |copy, length, combine| {
                    // SAFETY: the caller of the routine passes room for this many elements.
                    let copy = unsafe { std::slice::from_raw_parts_mut(copy.cast::<$ty>(), length) };
                    copy.fill([$zero, $most, $least][combine as usize]);
                },
                |to, from, length, combine| {
                    // SAFETY: the caller of the routine passes two arrays of this many elements, which are its own.
                    let (to, from) = unsafe {
                        (
                            std::slice::from_raw_parts_mut(to.cast::<$ty>(), length),
                            std::slice::from_raw_parts(from.cast::<$ty>(), length),
                        )
                    };
                    let pairs = to.iter_mut().zip(from);
                    match combine {
                        Combine::Sum => pairs.for_each(|(to, &from)| *to = $add(*to, from)),
                        Combine::Min => pairs.for_each(|(to, &from)| *to = if from < *to { from } else { *to }),
                        Combine::Max => pairs.for_each(|(to, &from)| *to = if from > *to { from } else { *to }),
                    }
                },
            )
        };
        (integer $ty:ty) => {
            of!($ty, 0, <$ty>::MIN, <$ty>::MAX, <$ty>::wrapping_add)
        };
        (float $ty:ty) => {
            of!($ty, -0.0, <$ty>::NEG_INFINITY, <$ty>::INFINITY, std::ops::Add::add)
        };
    }
    match dtype {
        DType::I8 => of!(integer i8),
        DType::I16 => of!(integer i16),
        DType::I32 => of!(integer i32),
        DType::I64 => of!(integer i64),
        DType::U8 => of!(integer u8),
        DType::U16 => of!(integer u16),
        DType::U32 => of!(integer u32),
        DType::U64 => of!(integer u64),
        DType::F32 => of!(float f32),
        DType::F64 => of!(float f64),
        DType::Bool | DType::F16 | DType::C64 | DType::C128 => unreachable!("{dtype} keeps its atomics"),
    }
}
