//! An array that an algorithm works on, wherever it lives, and the views that the kernels want of it.

use std::marker::PhantomData;

use crate::dtype::DType;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::footprint::{Footprint, overlap};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::devices::device::Device;
use crate::runtime::dispatch::arrays::new_storage;
use crate::runtime::dispatch::copy::copy;

#[derive(Clone)]
pub struct Array<'a> {
    place: Place,
    borrow: PhantomData<&'a ()>,
}

#[derive(Clone)]
enum Place {
    Host(View),
    Device { storage: Storage, writable: bool },
}

/// An extent, and a stride in bytes.
pub type Axis = (usize, isize);

/// `chosen`, or else where the first device array lives, or else the default.
pub fn device_for<'a: 'b, 'b>(
    chosen: Option<&'b Device>,
    args: impl IntoIterator<Item = (&'b str, &'b Arg<'a>)>,
) -> Result<Device> {
    let mut device = chosen;
    for (name, arg) in args {
        if let Value::Device { storage, .. } = arg.value {
            let (home, device) = (&storage.device, *device.get_or_insert(&storage.device));
            if home != device {
                return Err(error!(Value, "`{name}` is on {home}, but the work is on {device}"));
            }
        }
    }
    device.cloned().map_or_else(Device::from_env, Ok)
}

/// An axis as Python names it, in which a negative one counts from the end.
pub fn axis_of(axis: isize, rank: usize) -> Result<usize> {
    let counted = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    counted
        .filter(|&axis| axis < rank)
        .ok_or_else(|| error!(Value, "axis {axis} is out of bounds for {rank} dimensions"))
}

impl<'a> Array<'a> {
    pub fn of(arg: &Arg<'a>) -> Option<Array<'a>> {
        let place = match arg.value {
            Value::Host(view) => Place::Host(view),
            Value::Device { storage, writable } => Place::Device { storage: storage.clone(), writable },
            _ => return None,
        };
        Some(Array { place, borrow: PhantomData })
    }

    pub fn input(arg: &Arg<'a>, name: &str) -> Result<Array<'a>> {
        Array::of(arg).ok_or_else(|| error!(Type, "`{name}` must be an array"))
    }

    pub fn output(arg: &Arg<'a>, name: &str) -> Result<Array<'a>> {
        let array = Array::input(arg, name)?;
        match array.place {
            Place::Host(View { writable: false, .. }) | Place::Device { writable: false, .. } => {
                Err(error!(Value, "`{name}` is written, but is a read-only array"))
            }
            _ if array.len() > 0 && array.layout().distinct().len() < array.len() => {
                Err(error!(Value, "`{name}` is written, but its elements share memory"))
            }
            _ => Ok(array),
        }
    }

    /// A new one in C order, of unspecified elements.
    pub fn scratch(device: &Device, dtype: DType, shape: &[usize]) -> Result<Array<'a>> {
        let storage = new_storage(device, Layout::c_order(dtype, shape)?)?;
        Ok(Array { place: Place::Device { storage, writable: true }, borrow: PhantomData })
    }

    /// Frees a scratch array, and gives its pages back to the system.
    pub fn discard(self) {
        if let Place::Device { storage, .. } = self.place {
            storage.discard();
        }
    }

    pub fn arg(&self) -> Arg<'_> {
        Arg::new(match &self.place {
            Place::Host(view) => Value::Host(*view),
            Place::Device { storage, writable } => Value::Device { storage, writable: *writable },
        })
    }

    fn footprint(&self) -> Footprint {
        match &self.place {
            Place::Host(view) => view.footprint(),
            Place::Device { storage, .. } => storage.footprint(),
        }
    }

    pub fn layout(&self) -> &Layout {
        match &self.place {
            Place::Host(view) => &view.layout,
            Place::Device { storage, .. } => &storage.layout,
        }
    }

    pub fn dtype(&self) -> DType {
        self.layout().dtype
    }

    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    pub fn len(&self) -> usize {
        self.layout().len()
    }

    pub fn axes(&self) -> Vec<Axis> {
        self.shape().iter().copied().zip(self.layout().strides().iter().copied()).collect()
    }

    pub fn expect_shape(&self, name: &str, shape: &[usize]) -> Result<()> {
        if self.shape() == shape {
            return Ok(());
        }
        Err(error!(Value, "`{name}` has the shape {:?}, but must have the shape {shape:?}", self.shape()))
    }

    pub fn overlaps(&self, other: &Array) -> bool {
        overlap(&self.footprint(), &other.footprint())
    }

    /// Itself, or a copy if writing an element of `outs` could change any element of it but the one at the same index.
    pub fn apart_from(&self, outs: &[Array], device: &Device) -> Result<Array<'a>> {
        // Two views of a packed field could not share the aligned memory that a launch would move them to.
        let coincides = |out: &Array| {
            self.footprint() == out.footprint() && self.axes() == out.axes() && self.layout().has_whole_strides()
        };
        match outs.iter().all(|out| !self.overlaps(out) || coincides(out)) {
            true => Ok(self.clone()),
            false => self.copied(device),
        }
    }

    /// Along other axes, which reach only its own elements.
    pub fn along(&self, axes: &[Axis]) -> Array<'a> {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        self.laid_out(Layout::existing(self.dtype(), &shape, &strides))
    }

    /// A view for each index into its last `inner` axes, in C order.
    pub fn components(&self, inner: usize) -> Result<Vec<Array<'a>>> {
        let (outer, mut shifts) = (self.shape().len() - inner, vec![0]);
        for (extent, stride) in self.axes().split_off(outer) {
            shifts = shifts.iter().flat_map(|shift| (0..extent as isize).map(move |at| shift + at * stride)).collect();
        }
        let shifted = |shift: isize| {
            let mut part = self.along(&self.axes()[..outer]);
            match &mut part.place {
                Place::Host(view) => view.origin = view.origin.wrapping_offset(shift),
                Place::Device { storage, .. } => *storage = storage.view(storage.layout, shift)?,
            }
            Ok(part)
        };
        shifts.into_iter().map(shifted).collect()
    }

    /// As the unsigned integers that have the same bits, unless it is complex.
    pub fn as_bits(&self) -> Array<'a> {
        self.laid_out(Layout::existing(self.dtype().as_bits(), self.shape(), self.layout().strides()))
    }

    fn laid_out(&self, layout: Layout) -> Array<'a> {
        let mut other = self.clone();
        match &mut other.place {
            Place::Host(view) => view.layout = layout,
            Place::Device { storage, .. } => storage.layout = layout,
        }
        other
    }

    /// With `axis` moved after the others.
    pub fn with_last(&self, axis: usize) -> Array<'a> {
        let mut axes = self.axes();
        axes[axis..].rotate_left(1);
        self.along(&axes)
    }

    /// With all but the last `kept` axes as one, if the strides allow that.
    pub fn merged(&self, kept: usize) -> Option<Array<'a>> {
        let axes = self.axes();
        let (outer, inner) = axes.split_at(axes.len() - kept);
        let one = outer.iter().try_fold((1, 0), |outer, &inner| join(outer, inner))?;
        Some(self.along(&[&[one], inner].concat()))
    }

    /// As [`Array::merged`], through a copy if need be.
    pub fn merged_or_copied(&self, kept: usize, device: &Device) -> Result<Array<'a>> {
        match self.merged(kept) {
            Some(merged) => Ok(merged),
            None => Ok(self.copied(device)?.merged(kept).expect("axes in C order join")),
        }
    }

    /// With the axes before `axis` as one, and those after it as another, through a copy if need be.
    pub fn around(&self, axis: usize, device: &Device) -> Result<Array<'a>> {
        let axes = self.axes();
        let one = |axes: &[Axis]| axes.iter().try_fold((1, 0), |outer, &inner| join(outer, inner));
        match (one(&axes[..axis]), one(&axes[axis + 1..])) {
            (Some(before), Some(after)) => Ok(self.along(&[before, axes[axis], after])),
            _ => self.copied(device)?.around(axis, device),
        }
    }

    /// Has `fill` write its elements through [`Array::merged`], or else through a copy.
    pub fn fill_merged(&self, kept: usize, device: &Device, fill: impl FnOnce(&Array) -> Result<()>) -> Result<()> {
        if let Some(merged) = self.merged(kept) {
            return fill(&merged);
        }
        let between = Array::scratch(device, self.dtype(), self.shape())?;
        fill(&between.merged_or_copied(kept, device)?)?;
        copy(&self.arg(), &between.arg())
    }

    /// A copy in C order.
    pub fn copied(&self, device: &Device) -> Result<Array<'a>> {
        let other = Array::scratch(device, self.dtype(), self.shape())?;
        copy(&other.arg(), &self.arg())?;
        Ok(other)
    }
}

/// The one axis that two make, if a step along the outer is a whole pass along the inner.
pub fn join(outer: Axis, inner: Axis) -> Option<Axis> {
    match (outer, inner) {
        ((1, _), only) | (only, (1, _)) => Some(only),
        ((0, _), _) | (_, (0, _)) => Some((0, inner.1)),
        _ => (Some(outer.1) == inner.1.checked_mul(inner.0 as isize)).then_some((outer.0 * inner.0, inner.1)),
    }
}
