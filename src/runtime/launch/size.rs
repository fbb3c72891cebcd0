//! The size of a launch, along the axes that its kernel names.

use std::fmt;

use crate::compile::{Checked, MAX_WORK_ITEMS};
use crate::error::{Result, error};
use crate::limits::MAX_AXES;

/// Neither `c` nor any GPU takes a larger group.
const MOST_IN_ANY_GROUP: i64 = 1024;

/// A number of work-items along one to three axes: a `usize`, or an array, slice or tuple of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// 1 past the last axis.
    extents: [usize; MAX_AXES],
    /// Refused at the launch unless it is 1 to `MAX_AXES`.
    axes: usize,
}

impl From<&[usize]> for Size {
    #[inline]
    fn from(extents: &[usize]) -> Size {
        Size { extents: std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1)), axes: extents.len() }
    }
}

impl<const N: usize> From<[usize; N]> for Size {
    fn from(extents: [usize; N]) -> Size {
        Size::from(&extents[..])
    }
}

impl From<usize> for Size {
    fn from(extent: usize) -> Size {
        Size::from([extent])
    }
}

impl From<(usize, usize)> for Size {
    fn from(extents: (usize, usize)) -> Size {
        Size::from(<[usize; 2]>::from(extents))
    }
}

impl From<(usize, usize, usize)> for Size {
    fn from(extents: (usize, usize, usize)) -> Size {
        Size::from(<[usize; 3]>::from(extents))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spelled(&self.extents[..self.axes.min(MAX_AXES)]))
    }
}

impl Size {
    /// A work-item for each element of an array. Axes past a launch's last are multiplied into that.
    #[inline]
    fn covering(shape: &[usize]) -> Size {
        let (first, rest) = shape.split_at(shape.len().min(MAX_AXES));
        let mut size = Size::from(first);
        size.extents[MAX_AXES - 1] = rest.iter().fold(size.extents[MAX_AXES - 1], |all, &one| all.saturating_mul(one));
        size
    }

    /// As the size of a group, in code that is made for no one device.
    pub(crate) fn as_group(self, axes: usize) -> Result<[u32; MAX_AXES]> {
        match self.flatten(axes, "local")? {
            size if (1..=MOST_IN_ANY_GROUP).contains(&size.iter().product()) => Ok(size.map(|length| length as u32)),
            _ => Err(error!(Value, "a group has 1 to {MOST_IN_ANY_GROUP} work-items, but the local size is {self}")),
        }
    }

    /// The extents for a kernel that names `axes` axes: later ones are multiplied into its last. `what` is "global" or
    /// "local". A size of no work-items is zero along every axis.
    #[inline]
    pub(in crate::runtime) fn flatten(self, axes: usize, what: &str) -> Result<[i64; MAX_AXES]> {
        if !(1..=MAX_AXES).contains(&self.axes) {
            return Err(error!(Value, "a {what} size has 1 to {MAX_AXES} axes, but this one has {}", self.axes));
        }
        if self.extents.contains(&0) {
            return Ok([0; MAX_AXES]);
        }
        if self.extents.iter().fold(1, |items: usize, &extent| items.saturating_mul(extent)) > MAX_WORK_ITEMS as usize {
            return Err(error!(Value, "the {what} size {self} is past the limit of {MAX_WORK_ITEMS} work-items"));
        }
        let [a, b, c] = self.extents.map(|extent| extent as i64);
        Ok(match axes {
            1 => [a * b * c, 1, 1],
            2 => [a, b * c, 1],
            _ => [a, b, c],
        })
    }
}

/// The size of a launch that is given none. `shapes` has an entry for each parameter, which is `None` unless it is an array.
/// Those after the first `own` were captured, and count only if the id indexes them.
#[inline]
pub fn default_size<'a, S>(kernel: &Checked, own: usize, shapes: impl Fn() -> S) -> Result<Size>
where
    S: Iterator<Item = Option<&'a [usize]>>,
{
    const HELP: &str = "help: give the launch a `global_size` (`--global-size` in the command)";
    // An array of vectors or matrices counts those, and not their numbers.
    let outer = |(at, shape): (usize, Option<&'a [usize]>)| {
        if at >= own {
            return kernel.indexed_by_id()[at].and(shape).map(|shape| (at, shape));
        }
        let outer = shape?.get(..shape?.len().checked_sub(kernel.params[at].element_shape.len())?)?;
        (!outer.is_empty()).then_some((at, outer))
    };
    let (name, arrays) = (&kernel.name, || shapes().enumerate().filter_map(outer));
    let (first, first_shape) = match arrays().next() {
        _ if kernel.runs_once() => return Ok(Size::from(1)),
        Some(first) => first,
        None => return Err(error!(Value, "kernel `{name}` has no array to take its size from\n  = {HELP}")),
    };
    let size = Size::covering(first_shape);
    let is_alike = |other: Size| other == size || other.flatten(kernel.axes, "") == size.flatten(kernel.axes, "");
    let indexed = || arrays().filter(|&(at, _)| kernel.indexed_by_id()[at].is_some());
    // Where the ids pick rows, as in `y[i, :] = 0`, the other axes are no part of the launch.
    let has_rows = |(at, shape): (usize, &[usize])| {
        (1..shape.len()).contains(&kernel.axes) && kernel.indexed_by_id()[at] >= Some(kernel.axes)
    };
    if has_rows((first, first_shape)) && indexed().all(|each| has_rows(each) || !is_alike(Size::covering(each.1))) {
        return Ok(Size::covering(&first_shape[..kernel.axes]));
    }
    if arrays().all(|(_, shape)| shape.iter().eq(first_shape))
        || indexed().any(|(_, shape)| is_alike(Size::covering(shape)))
    {
        return Ok(size);
    }
    let Some((other, shape)) = indexed().next() else { return Ok(size) };
    let [first, other] = [first, other].map(|at| &kernel.params[at].name);
    let [first_shape, shape] = [first_shape, shape].map(spelled);
    Err(error!(
        Value,
        "the size of kernel `{name}` is in doubt: its first array, `{first}`, has shape {first_shape}, but the id \
         indexes `{other}`, which has shape {shape}\n  = {HELP}"
    ))
}

fn spelled(extents: &[usize]) -> String {
    Vec::from_iter(extents.iter().map(usize::to_string)).join(" x ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailing_axes_are_multiplied_into_the_last_one_named() {
        let flat = |size: &[usize], axes| Size::from(size).flatten(axes, "global");
        assert_eq!(flat(&[2, 3, 4], 1), Ok([24, 1, 1]));
        assert_eq!(flat(&[2, 3, 4], 2), Ok([2, 12, 1]));
        assert_eq!(flat(&[5], 3), Ok([5, 1, 1]));
        assert_eq!(flat(&[usize::MAX, 0], 1), Ok([0; 3]));
        assert!(flat(&[1 << 40, 1 << 40], 2).is_err());
        assert!(flat(&[], 1).is_err() && flat(&[1; 4], 1).is_err());
    }
}
