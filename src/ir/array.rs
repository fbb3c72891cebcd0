//! An array that a function takes or declares.

use std::sync::Arc;

use super::{Name, VarId};
use crate::dtype::DType;
use crate::structure::Structure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Local,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    Fixed(i64),
    /// Known to whoever passes the array.
    Passed,
    /// The value of a variable that never changes.
    Var(VarId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub name: Name,
    pub dtype: DType,
    pub space: Space,
    pub shape: Vec<Dim>,
    /// A place in it has one index, the offset in elements, rather than one for each axis. The axes in
    /// `element_shape` keep theirs.
    pub is_flat: bool,
    /// On the CPU, no other thread touches it, so its atomics need not be atomic.
    pub is_exclusive: bool,
    /// See [`Array::heap`].
    pub is_heap: bool,
    /// The lengths of its last axes, if those hold vectors or matrices. They are indexed with no check, so a launch
    /// refuses an argument that has others.
    pub element_shape: Vec<usize>,
    /// Its elements are structs of this type. Only readable source has such arrays.
    pub element: Option<Arc<Structure>>,
}

impl Array {
    pub fn new(name: impl Into<Name>, dtype: DType, space: Space, shape: Vec<Dim>) -> Array {
        let (is_flat, is_exclusive, is_heap, element_shape, element) = Default::default();
        Array { name: name.into(), dtype, space, shape, is_flat, is_exclusive, is_heap, element_shape, element }
    }

    /// What generated code calls an array's length along one of its axes.
    pub fn extent_name(name: &str, axis: usize, rank: usize) -> String {
        match [&["len"][..], &["rows", "cols"], &["planes", "rows", "cols"]].get(rank - 1) {
            Some(axes) => format!("{name}_{}", axes[axis]),
            None => format!("{name}_shape_{axis}"),
        }
    }

    /// How many indices name one of its elements.
    pub fn indices(&self) -> usize {
        if self.is_flat { 1 + self.element_shape.len() } else { self.shape.len() }
    }

    /// How many axes it has before those of its elements.
    pub fn outer_rank(&self) -> usize {
        self.shape.len() - self.element_shape.len()
    }

    /// The number of elements, if the shape is fixed.
    pub fn fixed_len(&self) -> Option<usize> {
        self.shape.iter().map(|dim| if let Dim::Fixed(extent) = dim { Some(*extent as usize) } else { None }).product()
    }

    pub fn fixed_bytes(&self) -> usize {
        let element = self.element.as_ref().and_then(|element| element.c_layout());
        self.fixed_len().unwrap_or(0) * element.map_or(self.dtype.size(), |(size, _)| size)
    }
}
