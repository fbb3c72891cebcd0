//! Reads and writes NumPy's `.npy` files.
//!
//! The `npyz` and `ndarray-npy` crates allocate whatever a header claims, and their parser's time grows exponentially with
//! its nesting. Here, time and memory grow only with the bytes that are really read.

use std::io::Read;

use super::array::{self, Array};
use super::header::{Element, Header};
use super::table::Table;

const MAGIC: &[u8] = b"\x93NUMPY";
/// Several times what a header of eight dimensions or of a large record needs.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// NumPy pads the header so that the data starts at a multiple of this.
const DATA_ALIGNMENT: usize = 64;

/// What a file holds.
#[derive(Debug, PartialEq)]
pub enum Contents {
    Numbers(Array),
    Records(Table),
}

/// The bytes that go before those of an array in C order. `descr` is its dtype, as the header spells it.
pub fn header(descr: &str, shape: &[usize]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {}, }}", array::tuple(shape));
    // Only the third format is in UTF-8.
    let is_plain = text.is_ascii() && text.len() + DATA_ALIGNMENT <= u16::MAX.into();
    let (version, length_bytes) = if is_plain { (1, 2) } else { (3, 4) };
    let before = MAGIC.len() + 2 + length_bytes;
    let length = (before + text.len() + 1).next_multiple_of(DATA_ALIGNMENT) - before;
    let padding = " ".repeat(length - text.len() - 1) + "\n";
    [MAGIC, &[version, 0], &length.to_le_bytes()[..length_bytes], text.as_bytes(), padding.as_bytes()].concat()
}

/// The error says what is wrong with the file.
pub fn read(mut file: impl Read) -> Result<Contents, String> {
    let mut take = |count: usize| {
        let mut bytes = Vec::new();
        file.by_ref().take(count as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        Ok::<_, String>(bytes)
    };
    let (length_bytes, is_utf8) = match take(MAGIC.len() + 2)?.split_at_checked(MAGIC.len()) {
        Some((MAGIC, [1, 0])) => (2, false),
        Some((MAGIC, [major @ (2 | 3), 0])) => (4, *major == 3),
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
    let text = take_all(length, "header")?;
    let text = if is_utf8 {
        String::from_utf8_lossy(&text).into()
    } else {
        String::from_iter(text.into_iter().map(char::from))
    };
    let Header { element, fortran_order, shape } = Header::parse(&text)?;
    let size = match &element {
        Element::Number { dtype, .. } => dtype.size(),
        Element::Record(fields) => fields.size,
    };
    let mut bytes = take_all(array::byte_count(size, &shape)?, "data")?;
    if fortran_order && shape.len() > 1 && !bytes.is_empty() {
        bytes = to_c_order(&bytes, &shape, size)?;
    }
    Ok(match element {
        Element::Number { dtype, big_endian } => Contents::Numbers(Array::of_bytes(dtype, shape, bytes, big_endian)),
        Element::Record(fields) => Contents::Records(Table { fields, shape, bytes }),
    })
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

#[cfg(test)]
mod tests {
    use super::array::KINDS;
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
                let bytes = vec![1; array::byte_count(dtype.size(), &shape).unwrap()];
                let header = header(&array::descr(dtype), &shape);
                assert_eq!(header.len() % DATA_ALIGNMENT, 0);
                assert_eq!(
                    read(&[header, bytes.clone()].concat()[..]),
                    Ok(Contents::Numbers(Array { dtype, shape, bytes }))
                );
            }
        }
    }

    #[test]
    fn other_orders_and_formats_give_the_same_array() {
        let header = "{\"shape\": (2L, 3L), \"fortran_order\": True, \"descr\": \">u2\"}  \n";
        for version in 1..=3 {
            let array =
                Array { dtype: pykern::DType::U16, shape: vec![2, 3], bytes: vec![1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0] };
            assert_eq!(
                read(&file(version, header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])[..]),
                Ok(Contents::Numbers(array))
            );
        }
    }

    #[test]
    fn a_fields_name_is_any_python_string() {
        let descr = r#"[(u'a', '<i2'), ('it\'s "\xe9"', '<i2', (3,))]"#;
        let Ok(Contents::Records(table)) = read(&described(descr, "(2,)")[..]) else { panic!("it was refused") };
        let names = Vec::from_iter(table.fields.columns.iter().map(|column| &column.path[0]));
        assert_eq!(names, ["a", "it's \"é\""]);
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
            (described("[('a', '<f4'), ('b', '|O')]", "(1,)"), "pickled"),
            (described(&"[('a', ".repeat(999), "(1,)"), "damaged"),
            (described("'<f4'", &"()".repeat(30_000)), "damaged"),
            (described("'<f4'", &"-".repeat(60_000)), "damaged"),
            (described("'<f4'", &"1-".repeat(30_000)), "damaged"),
            (described("[('a', '<f8', (4294967296, 4294967296))]", "(1,)"), "too large"),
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
            let descr = ["'>i2'", "[('a', [('b', '>i2', (2,))]), ('', '|V1'), (('t', 'c'), '<U1')]"][rng.usize(..2)];
            let mut header = format!("{{'descr': {descr}, 'fortran_order': True, 'shape': (2, 3, 2), }}").into_bytes();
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
            let array = read(&bytes[..]).and_then(|contents| match contents {
                Contents::Numbers(array) => Ok(array),
                Contents::Records(table) => table.field("a.b", pykern::DType::I16, &[2]),
            });
            if let Ok(array) = array {
                assert_eq!(Ok(array.bytes.len()), array::byte_count(array.dtype.size(), &array.shape));
                accepted += 1;
            }
        }
        assert!(0 < accepted && accepted < rounds);
    }
}
