//! Reads the dictionary at the start of a `.npy` file.

use pykern::DType;
use pykern::unstable::MAX_RANK;

use super::array::{self, KINDS};
use super::table::{Column, Fields};

/// Levels of records within records.
const MAX_NESTING: usize = 32;

pub struct Header {
    pub element: Element,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

pub enum Element {
    Number { dtype: DType, big_endian: bool },
    Record(Fields),
}

fn damaged() -> String {
    "its header is damaged".to_owned()
}

impl Header {
    /// Reads a dictionary such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
    pub fn parse(text: &str) -> Result<Header, String> {
        let mut text = Cursor(text);
        let (mut element, mut fortran_order, mut shape) = (None, None, None);
        text.expect("{").ok_or_else(damaged)?;
        while text.expect("}").is_none() {
            match text.string().filter(|_| text.expect(":").is_some()).ok_or_else(damaged)? {
                "descr" => element = Some(text.element()?),
                "fortran_order" => fortran_order = Some(text.boolean().ok_or_else(damaged)?),
                "shape" => shape = Some(text.tuple().ok_or("its header has an impossible shape")?),
                _ => return Err(damaged()),
            }
            text.expect(",");
        }
        let (Some(element), Some(fortran_order), Some(shape), "") = (element, fortran_order, shape, text.0.trim())
        else {
            return Err(damaged());
        };
        if shape.len() > MAX_RANK {
            return Err(format!("it has {} dimensions, and an array has at most {MAX_RANK}", shape.len()));
        }
        Ok(Header { element, fortran_order, shape })
    }
}

/// Reads a structured dtype alone.
pub fn fields_of(descr: &str) -> Result<Fields, String> {
    if let Element::Record(fields) = Cursor(descr).element()? { Ok(fields) } else { Err(damaged()) }
}

fn without_order(descr: &str) -> Result<&str, String> {
    match descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr) {
        code if code.starts_with('O') => Err("it holds pickled Python objects: save an array of numbers".into()),
        code => Ok(code),
    }
}

fn dtype_of(code: &str) -> Option<DType> {
    KINDS.iter().find(|(dtype, kind)| code == format!("{kind}{}", dtype.size())).map(|&(dtype, _)| dtype)
}

/// The bytes of any of NumPy's types, such as `f4`, `U10` or `M8[ns]`.
fn size_of_code(code: &str) -> Option<usize> {
    let (kind, count) = code.split('[').next()?.split_at_checked(1)?;
    count.parse::<usize>().ok()?.checked_mul(if kind == "U" { 4 } else { 1 })
}

/// The text that has not been read yet.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn element(&mut self) -> Result<Element, String> {
        let start = self.0.trim_start();
        if self.expect("[").is_some() {
            let (columns, size) = self.fields(0)?;
            return Ok(Element::Record(Fields {
                descr: start[..start.len() - self.0.len()].to_owned(),
                columns,
                size,
            }));
        }
        let descr = self.string().ok_or_else(damaged)?;
        match without_order(descr)? {
            code if let Some(dtype) = dtype_of(code) => {
                Ok(Element::Number { dtype, big_endian: descr.starts_with('>') })
            }
            "f12" | "f16" | "c24" | "c32" => {
                Err("it holds long doubles, which kernels do not have: convert it to float64 or complex128".into())
            }
            _ => {
                let shown: String = descr.chars().take(20).collect();
                Err(format!(
                    "its dtype is {shown:?}, and kernels take only booleans, integers, floats and complex numbers"
                ))
            }
        }
    }

    /// The rest of a list such as `[('id', '<i4'), ('', '|V4'), ('position', '<f8', (3,))]`, and the size of a record.
    fn fields(&mut self, depth: usize) -> Result<(Vec<Column>, usize), String> {
        let (mut columns, mut end) = (Vec::new(), 0_usize);
        while self.expect("]").is_none() {
            let name = self.field_name().filter(|_| depth < MAX_NESTING).ok_or_else(damaged)?;
            let (mut own, size) = if self.expect("[").is_some() {
                self.fields(depth + 1)?
            } else {
                let descr = self.string().ok_or_else(damaged)?;
                let code = without_order(descr)?;
                let (dtype, descr) = (dtype_of(code), descr.to_owned());
                let column = Column { path: Vec::new(), offset: 0, descr, dtype, shape: Vec::new() };
                (vec![column], size_of_code(code).ok_or_else(damaged)?)
            };
            self.expect(",");
            let shape = self.tuple().unwrap_or_default();
            self.expect(")").ok_or_else(damaged)?;
            self.expect(",");
            let start = end;
            end = start.checked_add(array::byte_count(size, &shape)?).ok_or_else(damaged)?;
            // Padding has no name, and no parameter's field is an array of records.
            own.retain(|column| !name.is_empty() && end > start && (column.path.is_empty() || shape.is_empty()));
            for mut column in own {
                column.path.insert(0, name.to_owned());
                column.shape.extend(&shape);
                columns.push(Column { offset: start + column.offset, ..column });
            }
        }
        Ok((columns, end))
    }

    /// The start of a field, whose name may come in a pair after a title.
    fn field_name(&mut self) -> Option<&'a str> {
        self.expect("(")?;
        let mut name = None;
        if self.expect("(").is_some() {
            self.string().and_then(|_| self.expect(","))?;
            name = Some(self.string().filter(|_| self.expect(")").is_some())?);
        }
        name.or_else(|| self.string()).filter(|_| self.expect(",").is_some())
    }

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
