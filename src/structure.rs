//! Parameters that hold several values. A launch passes only numbers and arrays of numbers, so such a parameter is cut
//! into *leaves*, each of which is a parameter to the compiler and the runtime.

use std::fmt;

use crate::dtype::DType;
use crate::signature::ParamType;

/// The parameters of a kernel or a function, as the source has them.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// In order.
    pub params: Vec<SourceParam>,
    /// How many of the last hold what a live function has captured.
    pub captured: usize,
}

/// A parameter as the source has it. Its leaves follow those of the parameter before it.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceParam {
    /// Its leaves are named by their paths from it, as in `particles.position` and `gravity.0`.
    pub name: String,
    /// `None` is one leaf, which takes the type of its argument.
    pub structure: Option<Structure>,
}

impl SourceParam {
    /// How many leaves it has.
    pub fn leaf_count(&self) -> usize {
        self.structure.as_ref().map_or(1, |structure| structure.leaves("").len())
    }
}

/// The type of a parameter or of a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    /// A number, an array of numbers or local memory: one leaf.
    Plain(ParamType),
    /// A vector or a matrix: a leaf for each element, in C order.
    Tensor {
        /// Of its elements.
        dtype: DType,
        /// One or two lengths.
        shape: Vec<usize>,
    },
    /// The leaves of each field in turn.
    Record {
        /// The class's. A tuple has none, and its fields are called `0`, `1` and so on.
        name: Option<String>,
        /// In order.
        fields: Vec<(String, Structure)>,
    },
    /// An array of tensors or of records. Each number or tensor in the element is one leaf: an array with these axes,
    /// followed by the tensor's own.
    Array {
        /// Not counting the element's axes.
        rank: usize,
        /// It holds no array.
        element: Box<Structure>,
    },
    /// An `Enum` that is not also a number. Its leaf is a Python `int`: the position of the member.
    Enum {
        /// The class's.
        name: String,
        /// Their names, without aliases.
        members: Vec<String>,
    },
}

/// What a launch passes for a part of a parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// Its path, as in `particles.position`.
    pub name: String,
    /// As a parameter of its own.
    pub ty: ParamType,
    /// The lengths of its last axes, if those hold vectors or matrices.
    pub element_shape: Vec<usize>,
}

impl Structure {
    /// Its leaves, for a parameter of this name.
    pub fn leaves(&self, name: &str) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.add_leaves(name, 0, &mut leaves);
        leaves
    }

    /// Whether it is one leaf, or a tuple of such.
    pub fn is_flat(&self) -> bool {
        match self {
            Structure::Record { name: None, fields } => fields.iter().all(|item| matches!(item.1, Structure::Plain(_))),
            _ => matches!(self, Structure::Plain(_)),
        }
    }

    /// The type and the shape of a number, an enum or a tensor in memory.
    pub fn numbers(&self) -> Option<(DType, &[usize])> {
        match self {
            Structure::Plain(ty) if ty.rank() == 0 => Some((ty.dtype(), &[])),
            Structure::Enum { .. } => Some((DType::I64, &[])),
            Structure::Tensor { dtype, shape } => Some((*dtype, shape)),
            _ => None,
        }
    }

    /// Its size and its alignment as C lays it out, unless it holds an array.
    pub fn c_layout(&self) -> Option<(usize, usize)> {
        let Structure::Record { fields, .. } = self else {
            let (dtype, shape) = self.numbers()?;
            return Some((dtype.size() * shape.iter().product::<usize>(), dtype.part().size()));
        };
        let (end, alignment) = fields.iter().try_fold((0_usize, 1), |(end, most), (_, field)| {
            let (size, alignment) = field.c_layout()?;
            Some((end.next_multiple_of(alignment) + size, alignment.max(most)))
        })?;
        Some((end.next_multiple_of(alignment), alignment))
    }

    /// The fields of a record that has a C layout, each with its name and its offset.
    pub fn c_fields(&self) -> impl Iterator<Item = (&str, usize, &Structure)> {
        let fields = if let Structure::Record { fields, .. } = self { &fields[..] } else { &[] };
        fields.iter().scan(0_usize, |end, (name, field)| {
            let (size, alignment) = field.c_layout()?;
            let offset = end.next_multiple_of(alignment);
            *end = offset + size;
            Some((name.as_str(), offset, field))
        })
    }

    /// Changes the type of each leaf, as `change` does that of a parameter.
    pub(crate) fn retype(&mut self, in_array: bool, change: &impl Fn(ParamType) -> ParamType) {
        let sized = |dtype| change(ParamType::Sized(dtype)).dtype();
        match self {
            Structure::Plain(ty) if in_array && sized(ty.dtype()) != ty.dtype() => {
                *ty = ParamType::Sized(sized(ty.dtype()))
            }
            Structure::Plain(ty) => *ty = change(*ty),
            Structure::Tensor { dtype, .. } => *dtype = sized(*dtype),
            Structure::Record { fields, .. } => fields.iter_mut().for_each(|(_, field)| field.retype(in_array, change)),
            Structure::Array { element, .. } => element.retype(true, change),
            Structure::Enum { .. } => {}
        }
    }

    /// `rank` is that of the array that it is an element of, or zero.
    fn add_leaves(&self, name: &str, rank: usize, leaves: &mut Vec<Leaf>) {
        let leaf = |name: String, ty: ParamType, shape: &[usize]| {
            let ty = if rank == 0 { ty } else { ParamType::Array { dtype: ty.dtype(), rank: rank + shape.len() } };
            Leaf { name, ty, element_shape: shape.to_vec() }
        };
        match self {
            Structure::Plain(ty) => leaves.push(leaf(name.into(), *ty, &[])),
            Structure::Enum { .. } => leaves.push(leaf(name.into(), ParamType::Python(DType::I64), &[])),
            Structure::Tensor { dtype, shape } if rank > 0 => {
                leaves.push(leaf(name.into(), ParamType::Sized(*dtype), shape))
            }
            Structure::Tensor { dtype, shape } => leaves.extend(
                (0..shape.iter().product()).map(|at| leaf(format!("{name}.{at}"), ParamType::Sized(*dtype), &[])),
            ),
            Structure::Record { fields, .. } => {
                fields.iter().for_each(|(field, inner)| inner.add_leaves(&format!("{name}.{field}"), rank, leaves))
            }
            Structure::Array { rank, element } => element.add_leaves(name, *rank, leaves),
        }
    }
}

/// As the source would write it.
impl fmt::Display for Structure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Structure::Plain(ty) => write!(f, "{ty}"),
            Structure::Tensor { dtype, shape } => f.write_str(&tensor_name(*dtype, shape)),
            Structure::Record { name: Some(name), .. } | Structure::Enum { name, .. } => f.write_str(name),
            Structure::Record { fields, .. } => {
                write!(f, "tuple[{}]", Vec::from_iter(fields.iter().map(|(_, item)| item.to_string())).join(", "))
            }
            Structure::Array { rank: 1, element } => write!(f, "Array[{element}]"),
            Structure::Array { rank, element } => write!(f, "Array{rank}D[{element}]"),
        }
    }
}

/// The type of a leaf as the source would write it, such as `Array[vec3]`.
pub fn leaf_type_name(ty: ParamType, element_shape: &[usize]) -> String {
    let element = Structure::Tensor { dtype: ty.dtype(), shape: element_shape.to_vec() };
    match ty.rank().saturating_sub(element_shape.len()) {
        _ if element_shape.is_empty() => ty.to_string(),
        0 => element.to_string(),
        rank => Structure::Array { rank, element: element.into() }.to_string(),
    }
}

/// The name of the type of a vector or a matrix.
pub fn tensor_name(dtype: DType, shape: &[usize]) -> String {
    let prefix = [(DType::F32, ""), (DType::F64, "d"), (DType::I32, "i")].into_iter().find(|known| known.0 == dtype);
    match (prefix, shape) {
        (Some((_, prefix)), [length @ 2..=4]) => format!("{prefix}vec{length}"),
        (Some((_, prefix @ ("" | "d"))), [rows @ 2..=4, columns]) if rows == columns => format!("{prefix}mat{rows}"),
        (_, [length]) => format!("vector({length}, {dtype})"),
        (_, [rows, columns]) => format!("matrix({rows}, {columns}, {dtype})"),
        _ => format!("array of {dtype} with shape {shape:?}"),
    }
}
