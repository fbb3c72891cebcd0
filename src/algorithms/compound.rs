//! Cuts Rust's vectors and records, and arrays of them, into one operand of a map for each of their numbers.

use super::array::Array;
use crate::error::Result;
use crate::runtime::arrays::arg::{self, Arg, Compound, Value};
use crate::runtime::kernels::cut;
use crate::structure::{SourceParam, Structure};

/// Calls `work` with the numbers in `args`, which are given to the function `name` for these parameters.
pub fn with_numbers<R>(
    name: &str,
    params: &[SourceParam],
    args: &[Arg],
    work: impl FnOnce(&[Arg]) -> Result<R>,
) -> Result<R> {
    let (mut spread, mut inner_axes) = (params.to_vec(), Vec::new());
    for (at, SourceParam { structure, .. }) in spread.iter_mut().enumerate() {
        match structure.as_ref().and_then(|element| Some((outer_rank(element, arg::value_at(args, at))?, element))) {
            Some((rank, element)) => {
                let array = Structure::Array { rank, element: element.clone().into() };
                inner_axes.extend(array.leaves("").iter().map(|leaf| leaf.element_shape.len()));
                *structure = Some(array);
            }
            None => inner_axes.resize(inner_axes.len() + params[at].leaf_count(), 0),
        }
    }
    cut::with_leaves(("function", name), &spread, args, |leaves| {
        let mut parts = Vec::new();
        for (leaf, &inner) in leaves.iter().zip(&inner_axes) {
            parts.push(Array::of(leaf).filter(|_| inner > 0).map(|array| array.components(inner)).transpose()?);
        }
        let mut numbers = Vec::new();
        for (leaf, parts) in leaves.iter().zip(&parts) {
            match parts {
                Some(parts) => numbers.extend(parts.iter().map(Array::arg)),
                None => numbers.push(leaf.again()),
            }
        }
        work(&numbers)
    })
}

/// If the value is an array of these, how many axes it has around them.
fn outer_rank(element: &Structure, value: &Value) -> Option<usize> {
    let rank = match (element, value) {
        (Structure::Tensor { shape, .. }, _) => Array::of(&Arg::new(*value))?.shape().strip_suffix(&shape[..])?.len(),
        (Structure::Record { .. }, Value::Compound(Compound::HostRecords(view))) => view.layout.rank - 1,
        (Structure::Record { .. }, Value::Compound(Compound::DeviceRecords { storage, .. })) => storage.layout.rank - 1,
        _ => 0,
    };
    (rank > 0).then_some(rank)
}
