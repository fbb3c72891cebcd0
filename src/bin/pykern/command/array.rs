//! An array whose type is known only at run time: how `run` makes one, and how it sums one up.

use pykern::{Arg, DType, F16, HostArray};

use super::value::Fill;

/// The elements shown from each end of an array.
const EDGE: usize = 3;
/// The statistics of a larger array would take far longer than most launches.
const MOST_SUMMED: usize = 1 << 26;
const RANDOM_INTEGERS: u8 = 100;
static ZEROS: [u8; 4096] = [0; 4096];

/// Each type's letter in NumPy.
pub const KINDS: [(DType, char); 14] = [
    (DType::Bool, 'b'),
    (DType::I8, 'i'),
    (DType::I16, 'i'),
    (DType::I32, 'i'),
    (DType::I64, 'i'),
    (DType::U8, 'u'),
    (DType::U16, 'u'),
    (DType::U32, 'u'),
    (DType::U64, 'u'),
    (DType::F16, 'f'),
    (DType::F32, 'f'),
    (DType::F64, 'f'),
    (DType::C64, 'c'),
    (DType::C128, 'c'),
];

pub fn kind(dtype: DType) -> char {
    KINDS.iter().find(|(known, _)| *known == dtype).map_or('V', |(_, kind)| *kind)
}

/// The size of an element, or of half of a complex one.
pub fn part_size(dtype: DType) -> usize {
    dtype.size() / if kind(dtype) == 'c' { 2 } else { 1 }
}

/// In C order, and little-endian.
#[derive(Debug, PartialEq)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// As the header of a `.npy` file spells it.
pub fn descr(dtype: DType) -> String {
    format!("'{}{}{}'", if dtype.size() == 1 { '|' } else { '<' }, kind(dtype), dtype.size())
}

/// As Python spells it.
pub fn tuple(shape: &[usize]) -> String {
    let extents = Vec::from_iter(shape.iter().map(usize::to_string));
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}

pub fn swap_bytes(elements: &mut [u8], dtype: DType) {
    elements.chunks_exact_mut(part_size(dtype)).for_each(<[u8]>::reverse);
}

/// Of elements that each have `size` bytes.
pub fn byte_count(size: usize, shape: &[usize]) -> Result<usize, String> {
    let bytes = shape.iter().try_fold(size, |bytes, &extent| bytes.checked_mul(extent));
    bytes.ok_or_else(|| format!("the shape {shape:?} is too large"))
}

pub fn reserve(size: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(|_| format!("there is no memory for an array of {size} bytes"))?;
    Ok(bytes)
}

pub fn zeros(size: usize) -> Result<Vec<u8>, String> {
    let mut bytes = reserve(size)?;
    // In a debug build `resize` goes byte by byte, which takes five seconds for a gigabyte.
    while bytes.len() < size {
        bytes.extend_from_slice(&ZEROS[..ZEROS.len().min(size - bytes.len())]);
    }
    Ok(bytes)
}

impl Array {
    /// Of a file's bytes, which are in C order.
    pub fn of_bytes(dtype: DType, shape: Vec<usize>, mut bytes: Vec<u8>, big_endian: bool) -> Array {
        if big_endian {
            swap_bytes(&mut bytes, dtype);
        }
        if dtype == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        Array { dtype, shape, bytes }
    }

    /// `seed` decides what `Fill::Random` gives.
    pub fn make(dtype: DType, shape: &[usize], fill: Fill, seed: u64) -> Result<Array, String> {
        let size = byte_count(dtype.size(), shape)?;
        let (count, part) = (size / dtype.size(), part_size(dtype));
        let mut bytes = zeros(size)?;
        let mut rng = fastrand::Rng::with_seed(seed);
        // With no more digits than the type has, a float cannot round up to 1.
        let digits = [11, 24, 53][(part.ilog2() as usize).saturating_sub(1)];
        let mut random = || match kind(dtype) {
            'b' => rng.u8(..2).into(),
            'i' | 'u' => rng.u8(..RANDOM_INTEGERS).into(),
            _ => rng.u64(..1 << digits) as f64 / (1_u64 << digits) as f64,
        };
        for (at, element) in bytes.chunks_exact_mut(dtype.size()).enumerate() {
            let (real, imaginary) = element.split_at_mut(part);
            let value = match fill {
                Fill::Zeros => break,
                Fill::Ones => 1.0,
                Fill::Random => random(),
                Fill::Linspace(first, _) if at == 0 => first,
                Fill::Linspace(_, last) if at == count - 1 => last,
                Fill::Linspace(first, last) => at as f64 * ((last - first) / (count - 1) as f64) + first,
            };
            store(dtype, value, real)?;
            if fill == Fill::Random && !imaginary.is_empty() {
                store(dtype, random(), imaginary)?;
            }
        }
        Ok(Array { dtype, shape: shape.to_vec(), bytes })
    }

    pub fn view(&mut self) -> pykern::Result<HostArray<'_>> {
        HostArray::from_bytes(&mut self.bytes, self.dtype)?.reshape(&self.shape)
    }

    /// Each element as a scalar.
    pub fn numbers(&mut self) -> pykern::Result<Vec<Arg<'_>>> {
        let number = |bytes| Ok(HostArray::from_bytes(bytes, self.dtype)?.reshape(&[])?.into());
        self.bytes.chunks_exact_mut(self.dtype.size()).map(number).collect()
    }

    /// Such as `f32[2, 4] = [0, 1, 2, ..., 5, 6, 7]  min 0, max 7, mean 3.5`.
    pub fn summary(&self) -> String {
        let elements = self.bytes.chunks_exact(self.dtype.size());
        let count = elements.len();
        let show = |element: &[u8]| self.show(element);
        let shown: Vec<_> = if count > 2 * EDGE + 2 {
            let (first, last) = (elements.clone().take(EDGE), elements.clone().skip(count - EDGE));
            first.map(show).chain(["...".to_owned()]).chain(last.map(show)).collect()
        } else {
            elements.clone().map(show).collect()
        };
        let mut line = format!("{}{:?} = [{}]", self.dtype, self.shape, shown.join(", "));
        if shown.len() < count && count <= MOST_SUMMED && kind(self.dtype) != 'c' {
            let numbers = elements.map(|element| (self.load(element), element)).filter(|(value, _)| !value.is_nan());
            let (mut least, mut greatest, mut sum, mut summed) = (None, None, 0.0, 0);
            let is_float = kind(self.dtype) == 'f';
            for (value, element) in numbers {
                // Large integers that differ can round to one float.
                let key = (value, if is_float { 0 } else { self.load_integer(element) });
                least = least.filter(|&(other, _)| other <= key).or(Some((key, element)));
                greatest = greatest.filter(|&(other, _)| other >= key).or(Some((key, element)));
                (sum, summed) = (sum + value, summed + 1);
            }
            if let Some(((_, least), (_, greatest))) = least.zip(greatest) {
                line += &format!("  min {}, max {}, mean {}", show(least), show(greatest), short(sum / summed as f64));
            }
            if summed < count {
                line += &format!("  ({} NaN)", count - summed);
            }
        }
        line
    }

    fn show(&self, element: &[u8]) -> String {
        let (real, imaginary) = element.split_at(part_size(self.dtype));
        match kind(self.dtype) {
            'b' => if element[0] == 0 { "False" } else { "True" }.into(),
            'i' | 'u' => self.load_integer(element).to_string(),
            'c' => format!("{}+{}j", short(self.load(real)), short(self.load(imaginary))).replace("+-", "-"),
            _ => short(self.load(real)),
        }
    }

    fn load_integer(&self, part: &[u8]) -> i128 {
        let negative = kind(self.dtype) == 'i' && part[part.len() - 1] >= 0x80;
        part.iter().rfold(-i128::from(negative), |value, &byte| value << 8 | i128::from(byte))
    }

    fn load(&self, part: &[u8]) -> f64 {
        let bits = self.load_integer(part);
        match (kind(self.dtype), part.len()) {
            ('f', 2) => F16::from_bits(bits as u16).into(),
            ('f' | 'c', 4) => f32::from_bits(bits as u32).into(),
            ('f' | 'c', _) => f64::from_bits(bits as u64),
            _ => bits as f64,
        }
    }
}

/// Writes a real element, or one part of a complex one. Integers round down, as in NumPy's `linspace`.
fn store(dtype: DType, value: f64, part: &mut [u8]) -> Result<(), String> {
    let bits = match (kind(dtype), part.len()) {
        ('b', _) => (value != 0.0).into(),
        ('f', 2) => F16::from_f64(value).to_bits().into(),
        ('f' | 'c', 4) => (value as f32).to_bits().into(),
        ('f' | 'c', _) => value.to_bits(),
        (kind, size) => {
            let (whole, values) = (value.floor() as i128, 1_i128 << (8 * size));
            let least = if kind == 'i' { -values / 2 } else { 0 };
            if !(least..least + values).contains(&whole) {
                return Err(format!("{} does not fit {dtype}", short(value)));
            }
            whole as u64
        }
    };
    part.copy_from_slice(&bits.to_le_bytes()[..part.len()]);
    Ok(())
}

/// To six significant digits.
fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    format!("{rounded:?}").trim_end_matches(".0").replace("NaN", "nan")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(dtype: DType, count: usize, fill: Fill) -> String {
        Array::make(dtype, &[count], fill, 0).unwrap().summary()
    }

    #[test]
    fn made_arrays_hold_what_numpy_makes() {
        assert_eq!(summary(DType::F16, 5, Fill::Linspace(0.0, 1.0)), "f16[5] = [0, 0.25, 0.5, 0.75, 1]");
        assert_eq!(summary(DType::I8, 4, Fill::Linspace(-2.0, 2.0)), "i8[4] = [-2, -1, 0, 2]");
        assert_eq!(summary(DType::F64, 1, Fill::Linspace(3.0, 9.0)), "f64[1] = [3]");
        assert_eq!(summary(DType::C64, 2, Fill::Ones), "c64[2] = [1+0j, 1+0j]");
        assert_eq!(summary(DType::Bool, 0, Fill::Random), "bool[0] = []");
        assert_eq!(
            summary(DType::I64, 10, Fill::Linspace(0.0, -9.0)),
            "i64[10] = [0, -1, -2, ..., -7, -8, -9]  min -9, max 0, mean -4.5"
        );
        assert!(Array::make(DType::U8, &[3], Fill::Linspace(0.0, 256.0), 0).is_err());
    }

    #[test]
    fn the_least_and_the_greatest_of_large_integers_are_exact() {
        // From `min` and `max` of `2**60 + (np.arange(10) + 5) % 10`.
        let bytes = (0..10_i64).flat_map(|at| ((1_i64 << 60) + (at + 5) % 10).to_le_bytes()).collect();
        let line = Array { dtype: DType::I64, shape: vec![10], bytes }.summary();
        assert!(line.contains("min 1152921504606846976, max 1152921504606846985,"), "{line}");
    }

    #[test]
    fn random_floats_stay_below_one() {
        let array = Array::make(DType::F16, &[50_000], Fill::Random, 1).unwrap();
        let values: Vec<_> = array.bytes.chunks(2).map(|element| array.load(element)).collect();
        assert!(values.iter().all(|value| (0.0..1.0).contains(value)));
        assert!((values.iter().sum::<f64>() / 50_000.0 - 0.5).abs() < 0.01);
    }
}
