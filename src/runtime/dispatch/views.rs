//! Parts of a device array, which share its memory.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, RangeBounds};

use crate::error::{Result, error};
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::device_array::DeviceArray;
use crate::runtime::arrays::layout::Layout;

/// Some rows of a [`DeviceArray`], which can be read as any other. [`DeviceArray::slice`] makes one.
#[derive(Debug)]
pub struct DeviceView<'a, T>(DeviceArray<T>, PhantomData<&'a DeviceArray<T>>);

/// Some rows of a [`DeviceArray`], which can be written too. [`DeviceArray::slice_mut`] makes one.
// It never lends its array mutably, since that could be swapped for another and so outlive the borrow.
#[derive(Debug)]
pub struct DeviceViewMut<'a, T>(DeviceArray<T>, PhantomData<&'a mut DeviceArray<T>>);

impl<T> DeviceArray<T> {
    /// The items, or the rows, in a range of its first axis. Nothing is copied.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceView<'_, T>> {
        Ok(DeviceView(self.part(range)?, PhantomData))
    }

    /// As [`slice`](Self::slice), for a kernel or a copy to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceViewMut<'_, T>> {
        Ok(DeviceViewMut(self.part(range)?, PhantomData))
    }

    /// What comes before `middle` along its first axis, and the rest, so that one launch can take both.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(DeviceViewMut<'_, T>, DeviceViewMut<'_, T>)> {
        Ok((DeviceViewMut(self.part(..middle)?, PhantomData), DeviceViewMut(self.part(middle..)?, PhantomData)))
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<DeviceArray<T>> {
        let (layout, length) = (&self.storage.layout, self.shape()[0]);
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => length,
        };
        if start > end || end > length {
            return Err(error!(Value, "the range {start}..{end} is not within an axis of length {length}"));
        }
        let part = Layout::c_order(layout.dtype, &[&[end - start], &layout.shape()[1..]].concat())?;
        let row_bytes = layout.bytes().checked_div(length).unwrap_or(0);
        Ok(DeviceArray::of(self.storage.view(part, (start * row_bytes) as isize)?, self.items))
    }
}

impl<T> DeviceView<'_, T> {
    /// See [`DeviceArray::reshape`].
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Ok(DeviceView(self.0.reshape(shape)?, PhantomData))
    }
}

impl<T> DeviceViewMut<'_, T> {
    /// See [`DeviceArray::reshape`].
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Ok(DeviceViewMut(self.0.reshape(shape)?, PhantomData))
    }

    /// See [`DeviceArray::slice_mut`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceViewMut<'_, T>> {
        self.0.slice_mut(range)
    }
}

impl<T: Copy> DeviceViewMut<'_, T> {
    /// See [`DeviceArray::copy_from`].
    #[track_caller]
    pub fn copy_from(&mut self, data: &[T]) -> Result<()> {
        self.0.copy_from(data)
    }

    /// See [`DeviceArray::assign`].
    #[track_caller]
    pub fn assign(&mut self, source: &DeviceArray<T>) -> Result<()> {
        self.0.assign(source)
    }

    /// See [`DeviceArray::fill`].
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.0.fill(value)
    }
}

macro_rules! readable {
    ($($view:ident),*) => {$(
        impl<T> Deref for $view<'_, T> {
            type Target = DeviceArray<T>;

            fn deref(&self) -> &DeviceArray<T> {
                &self.0
            }
        }

        impl<'a, T> From<&'a $view<'_, T>> for Arg<'a> {
            fn from(view: &'a $view<'_, T>) -> Self {
                Arg::from(&view.0)
            }
        }
    )*};
}
readable!(DeviceView, DeviceViewMut);

impl<'a, T> From<&'a mut DeviceViewMut<'_, T>> for Arg<'a> {
    fn from(view: &'a mut DeviceViewMut<'_, T>) -> Self {
        Arg::from(&mut view.0)
    }
}
