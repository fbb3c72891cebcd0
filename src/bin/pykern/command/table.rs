//! A structured array, whose fields a launch takes as arrays of their own.

use pykern::DType;
use pykern::unstable::Structure;

use super::array::{self, Array};

/// In C order.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub fields: Fields,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// A structured dtype.
#[derive(Debug, PartialEq)]
pub struct Fields {
    /// As a header spells it.
    pub descr: String,
    pub columns: Vec<Column>,
    /// Of one record.
    pub size: usize,
}

/// A field that is not itself a record.
#[derive(Debug, PartialEq)]
pub struct Column {
    /// The names of the fields that hold it, and then its own.
    pub path: Vec<String>,
    pub offset: usize,
    /// Such as `<f4`.
    pub descr: String,
    /// `None` if kernels have no such type.
    pub dtype: Option<DType>,
    pub shape: Vec<usize>,
}

/// The dtype of a record as C lays it out, or of one of its fields, as a header spells it.
pub fn descr(structure: &Structure) -> String {
    if let Some((dtype, shape)) = structure.numbers() {
        let shape = if shape.is_empty() { String::new() } else { format!(", {}", array::tuple(shape)) };
        return format!("{}{shape}", array::descr(dtype));
    }
    let size = |structure: &Structure| structure.c_layout().map_or(0, |(size, _)| size);
    let padding = |bytes: usize| (bytes > 0).then(|| format!("('', '|V{bytes}')"));
    let (mut items, mut end) = (Vec::new(), 0);
    for (name, offset, field) in structure.c_fields() {
        items.extend(padding(offset - end).into_iter().chain([format!("('{name}', {})", descr(field))]));
        end = offset + size(field);
    }
    items.extend(padding(size(structure) - end));
    format!("[{}]", items.join(", "))
}

impl Fields {
    /// The field at a path such as `pose.position`, which must have this type and shape.
    fn find(&self, path: &str, dtype: DType, shape: &[usize]) -> Result<&Column, String> {
        let Some(column) = self.columns.iter().find(|column| column.path.iter().eq(path.split('.'))) else {
            let known = Vec::from_iter(self.columns.iter().map(|column| column.path.join("."))).join(", ");
            return Err(format!("it has no field `{path}`\n  = note: its fields are ({known})"));
        };
        if column.dtype == Some(dtype) && column.shape == shape {
            return Ok(column);
        }
        let show = |dtype: String, shape: &[usize]| match shape {
            [] => dtype,
            _ => format!("{dtype} with shape {}", array::tuple(shape)),
        };
        let found =
            show(column.dtype.map_or_else(|| format!("{:?}", column.descr), |dtype| dtype.to_string()), &column.shape);
        Err(format!("its field `{path}` is {found}, but must be {}", show(dtype.to_string(), shape)))
    }
}

impl Table {
    /// A copy of the field at `path`, which must have this type and, in each record, this shape.
    pub fn field(&self, path: &str, dtype: DType, shape: &[usize]) -> Result<Array, String> {
        let (column, width) = (self.fields.find(path, dtype, shape)?, array::byte_count(dtype.size(), shape)?);
        let mut bytes = array::reserve(self.bytes.len() / self.fields.size * width)?;
        for record in self.bytes.chunks_exact(self.fields.size) {
            bytes.extend_from_slice(&record[column.offset..][..width]);
        }
        Ok(Array::of_bytes(dtype, [&self.shape, shape].concat(), bytes, column.descr.starts_with('>')))
    }

    /// Replaces the field at `path` by an array whose first axes are the table's.
    pub fn set_field(&mut self, path: &str, array: &Array) -> Result<(), String> {
        let shape = &array.shape[self.shape.len()..];
        let (column, width) =
            (self.fields.find(path, array.dtype, shape)?, array::byte_count(array.dtype.size(), shape)?);
        for (record, value) in self.bytes.chunks_exact_mut(self.fields.size).zip(array.bytes.chunks_exact(width)) {
            let field = &mut record[column.offset..][..width];
            field.copy_from_slice(value);
            if column.descr.starts_with('>') {
                array::swap_bytes(field, array.dtype);
            }
        }
        Ok(())
    }
}
