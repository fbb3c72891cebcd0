//! Reads and writes NumPy's `.npy` files.
//!
//! The `npyz` crate allocates whatever a header claims. Here, memory grows only with the bytes that are really read.

use std::io::Read;

use pykern::DType;
use pykern::unstable::MAX_RANK;

use super::array::{self, Array, KINDS};

const MAGIC: &[u8] = b"\x93NUMPY";
/// Many times what a header of eight dimensions needs.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// NumPy pads the header so that the data starts at a multiple of this.
const DATA_ALIGNMENT: usize = 64;

/// The bytes that go before an array's own.
pub fn header(array: &Array) -> Vec<u8> {
    let (kind, size) = (array::kind(array.dtype), array.dtype.size());
    let order = if size == 1 { '|' } else { '<' };
    let extents: Vec<_> = array.shape.iter().map(usize::to_string).collect();
    let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let before = MAGIC.len() + 4;
    let width = (before + text.len() + 1).next_multiple_of(DATA_ALIGNMENT) - before - 1;
    [MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat()
}

/// The error says what is wrong with the file.
pub fn read(mut file: impl Read) -> Result<Array, String> {
    let mut take = |count: usize| {
        let mut bytes = Vec::new();
        file.by_ref().take(count as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        Ok::<_, String>(bytes)
    };
    let length_bytes = match take(MAGIC.len() + 2)?.split_at_checked(MAGIC.len()) {
        Some((MAGIC, [1, 0])) => 2,
        Some((MAGIC, [2 | 3, 0])) => 4,
        Some((MAGIC, [major, minor])) => return Err(format!("it has format {major}.{minor}; pykern reads 1.0 to 3.0")),
        Some(([b'P', b'K', ..], _)) => return Err("it is a .npz archive: save each array with `numpy.save`".into()),
        Some(([0x80, ..], _)) => return Err("it is a pickle: save the array with `numpy.save`".into()),
        _ => return Err("it is not a .npy file, or is truncated".into()),
    };
    let mut take_all = |count: usize, what: &str| {
        let bytes = take(count)?;
        let found = bytes.len();
        if found == count {
            Ok(bytes)
        } else {
            Err(format!("it is truncated: its {what} has {found} of {count} bytes"))
        }
    };
    let length = take_all(length_bytes, "header")?.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(format!("its header claims {length} bytes, past the limit of {MAX_HEADER_BYTES}"));
    }
    let header = Header::parse(&String::from_utf8_lossy(&take_all(length, "header")?))?;
    let Header { dtype, big_endian, fortran_order, shape } = header;
    let mut bytes = take_all(array::byte_count(dtype, &shape)?, "data")?;
    if big_endian {
        bytes.chunks_exact_mut(array::part_size(dtype)).for_each(<[u8]>::reverse);
    }
    if dtype == DType::Bool {
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    if fortran_order && shape.len() > 1 && !bytes.is_empty() {
        bytes = to_c_order(&bytes, &shape, dtype.size())?;
    }
    Ok(Array { dtype, shape, bytes })
}

fn to_c_order(bytes: &[u8], shape: &[usize], size: usize) -> Result<Vec<u8>, String> {
    let mut ordered = array::reserve(bytes.len())?;
    for at in 0..bytes.len() / size {
        let digit =
            |(rest, element): (usize, usize), &extent: &usize| (rest / extent, element * extent + rest % extent);
        let (_, element) = shape.iter().rfold((at, 0), digit);
        ordered.extend_from_slice(&bytes[element * size..][..size]);
    }
    Ok(ordered)
}

struct Header {
    dtype: DType,
    big_endian: bool,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Header {
    /// Reads a dictionary such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
    fn parse(text: &str) -> Result<Header, String> {
        let damaged = || "its header is damaged".to_owned();
        let mut text = Cursor(text);
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        text.expect("{").ok_or_else(damaged)?;
        while text.expect("}").is_none() {
            match text.string().filter(|_| text.expect(":").is_some()).ok_or_else(damaged)? {
                "descr" if text.expect("[").is_some() => {
                    return Err("it holds a structured array: save each field as an array of its own".into());
                }
                "descr" => descr = Some(text.string().ok_or_else(damaged)?),
                "fortran_order" => fortran_order = Some(text.boolean().ok_or_else(damaged)?),
                "shape" => shape = Some(text.tuple().ok_or("its header has an impossible shape")?),
                _ => return Err(damaged()),
            }
            text.expect(",");
        }
        let (Some(descr), Some(fortran_order), Some(shape), "") = (descr, fortran_order, shape, text.0.trim()) else {
            return Err(damaged());
        };
        if shape.len() > MAX_RANK {
            return Err(format!("it has {} dimensions, and an array has at most {MAX_RANK}", shape.len()));
        }
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        match KINDS.iter().find(|(dtype, kind)| code == format!("{kind}{}", dtype.size())) {
            Some(&(dtype, _)) => Ok(Header { dtype, big_endian: descr.starts_with('>'), fortran_order, shape }),
            None if code.starts_with('O') => Err("it holds pickled Python objects: save an array of numbers".into()),
            None if matches!(code, "f12" | "f16" | "c24" | "c32") => {
                Err("it holds long doubles, which kernels do not have: convert it to float64 or complex128".into())
            }
            None => {
                let shown: String = descr.chars().take(20).collect();
                Err(format!(
                    "its dtype is {shown:?}, and kernels take only booleans, integers, floats and complex numbers"
                ))
            }
        }
    }
}

/// The text that has not been read yet.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn expect(&mut self, token: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(token)?;
        Some(())
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.0) = self.0.split_once(end)?;
        Some(before)
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.expect(quote).is_some())?;
        self.until(quote)
    }

    fn boolean(&mut self) -> Option<bool> {
        self.expect("True").map(|()| true).or_else(|| self.expect("False").map(|()| false))
    }

    fn tuple(&mut self) -> Option<Vec<usize>> {
        self.expect("(")?;
        // Python 2 wrote an `L` after each number.
        self.until(")")?
            .trim()
            .split_terminator(',')
            .map(|item| item.trim().trim_end_matches('L').parse().ok())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
        let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
        [MAGIC, &[version, 0], length, header.as_bytes(), data].concat()
    }

    fn described(descr: &str, shape: &str) -> Vec<u8> {
        file(1, &format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n"), &[0; 16])
    }

    #[test]
    fn every_type_and_rank_reads_back() {
        for (dtype, _) in KINDS {
            for shape in [vec![], vec![3], vec![2, 0], vec![2, 1, 3]] {
                let bytes = vec![1; array::byte_count(dtype, &shape).unwrap()];
                let array = Array { dtype, shape, bytes };
                assert_eq!(header(&array).len() % DATA_ALIGNMENT, 0);
                assert_eq!(read(&[header(&array), array.bytes.clone()].concat()[..]), Ok(array));
            }
        }
    }

    #[test]
    fn other_orders_and_formats_give_the_same_array() {
        let header = "{\"shape\": (2L, 3L), \"fortran_order\": True, \"descr\": \">u2\"}  \n";
        for version in 1..=3 {
            let array = read(&file(version, header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])[..]).unwrap();
            assert_eq!((array.shape, array.bytes), (vec![2, 3], vec![1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]));
        }
    }

    #[test]
    fn a_refusal_says_what_is_wrong() {
        let cases = [
            (Vec::new(), "not a .npy file"),
            (b"PK\x03\x04....".to_vec(), ".npz"),
            (b"\x80\x04........".to_vec(), "pickle"),
            (file(4, "", b""), "format 4.0"),
            ([MAGIC, &[2, 0, 255, 255, 255, 255]].concat(), "past the limit"),
            (file(1, "{'descr': '<f4'}", b""), "damaged"),
            (described("'|O'", "(1,)"), "pickled"),
            (described("[('a', '<f4')]", "(1,)"), "structured"),
            (described("'<f16'", "(1,)"), "long double"),
            (described("'<U3'", "(1,)"), "\"<U3\""),
            (described("'<f4'", "(5,)"), "16 of 20 bytes"),
            (described("'<f4'", "(1000000, 1000000, 1000)"), "truncated"),
            (described("'<f4'", "(4294967296, 4294967296)"), "too large"),
            (described("'<f4'", "(-1,)"), "impossible shape"),
            (described("'<f4'", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "9 dimensions"),
        ];
        for (bytes, words) in cases {
            let error = read(&bytes[..]).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }

    /// `PYKERN_FUZZ_ROUNDS` makes it longer.
    #[test]
    fn a_mutated_file_is_refused_or_whole() {
        let rounds = std::env::var("PYKERN_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
        let pieces = "0 1 7 18446744073709551615 4294967296 , ( ) ' \" : { } [ - L True False > c16 b1 é 'shape'";
        let pieces: Vec<_> = pieces.split(' ').map(str::as_bytes).collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..rounds {
            let mut header = b"{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2), }".to_vec();
            for _ in 0..rng.usize(..4) {
                let at = rng.usize(..header.len());
                header.splice(at..(at + rng.usize(..3)).min(header.len()), pieces[rng.usize(..pieces.len())].to_vec());
            }
            let mut bytes = file(rng.u8(1..=3), &String::from_utf8_lossy(&header), &[7; 300]);
            let at = rng.usize(..bytes.len());
            match rng.u8(..4) {
                0 => bytes[at] = rng.u8(..),
                1 => bytes.truncate(at),
                _ => {}
            }
            if let Ok(array) = read(&bytes[..]) {
                assert_eq!(Ok(array.bytes.len()), array::byte_count(array.dtype, &array.shape));
                accepted += 1;
            }
        }
        assert!(0 < accepted && accepted < rounds);
    }
}
