//! Copies the host arrays that a device cannot use in place: all of them, or on the CPU those that are not aligned.
//!
//! Arguments that share written memory are copied to one buffer, where they share it in the same way. Only their own
//! elements are read and written on the host, since the gaps between those may be another thread's.

mod gaps;

use std::slice;

use self::gaps::Lattice;
use super::arg::{Arg, Value};
use super::array::out_of_memory;
use super::bind::Bound;
use super::copy::{copy_elements, copy_now};
use super::device::Device;
use super::host::View;
use super::layout::Layout;
use super::storage::Storage;
use crate::compile::Checked;
use crate::dtype::DType;
use crate::error::{Result, error};

/// The largest element.
const ALIGNMENT: usize = 16;
/// Moving this many needless bytes costs less than the launches that would avoid them.
const CHEAP_BYTES: usize = 4 << 20;

/// The copies of one launch.
#[derive(Default)]
pub struct Staging<'a> {
    regions: Vec<Region<'a>>,
}

/// One buffer on the device.
struct Region<'a> {
    members: Vec<Member<'a>>,
    bytes: usize,
    /// Where its bytes lie on the host just as they do on the device, if they do.
    verbatim: Option<*mut u8>,
    /// Its bytes, once they are there.
    buffer: Option<Storage>,
}

/// An argument's place in its region.
pub struct Member<'a> {
    param: usize,
    view: &'a View,
    written: bool,
    /// The byte offset of the element whose indices are all zero.
    pub offset: isize,
    pub layout: Layout,
}

impl Member<'_> {
    /// Itself in an image of its region.
    fn at(&self, origin: *mut u8) -> View {
        View { origin, layout: self.layout, ..*self.view }
    }
}

impl<'a> Staging<'a> {
    /// Decides where everything goes, and copies nothing yet.
    #[inline]
    pub fn plan(kernel: &Checked, bound: &[Bound<'a>], shares_host_memory: bool) -> Result<Staging<'a>> {
        let must_move = |view: &View| {
            let aligned = view.origin.addr() & (view.layout.dtype.part().size() - 1) == 0;
            view.layout.len() > 0 && !(shares_host_memory && aligned && view.layout.has_whole_strides())
        };
        let mut staging = Staging::default();
        for (param, arg) in bound.iter().enumerate() {
            if matches!(arg, Bound::Host(view) if must_move(view)) && staging.find(param).is_none() {
                staging.regions.push(Region::plan(kernel, entangled(kernel, bound, param))?);
            }
        }
        Ok(staging)
    }

    /// A staged argument's place, and the address of its buffer once there is one.
    #[inline]
    pub fn find(&self, param: usize) -> Option<(&Member<'a>, u64)> {
        self.regions.iter().find_map(|region| {
            let member = region.members.iter().find(|member| member.param == param)?;
            Some((member, region.buffer.as_ref().map_or(0, |buffer| buffer.place().0)))
        })
    }

    #[inline]
    pub fn upload(&mut self, device: &Device) -> Result<()> {
        self.regions.iter_mut().try_for_each(|region| region.upload(device))
    }

    /// Copies back what the kernel may have written.
    #[inline]
    pub fn download(&self) -> Result<()> {
        let mut written = self.regions.iter().filter(|region| region.members.iter().any(|member| member.written));
        written.try_for_each(Region::download)
    }
}

/// The host array `first`, and those that are joined to it through memory that one of each pair writes.
fn entangled<'a>(kernel: &Checked, bound: &[Bound<'a>], first: usize) -> Vec<Member<'a>> {
    let mut params = vec![first];
    let mut visited = 0;
    while let Some(&param) = params.get(visited) {
        visited += 1;
        for other in 0..bound.len() {
            let written = kernel.params[param].written || kernel.params[other].written;
            if written && !params.contains(&other) && bound[param].may_share(&bound[other]) {
                params.push(other);
            }
        }
    }
    let member = |param: usize| match bound[param] {
        Bound::Host(view) => {
            Some(Member { param, view, written: kernel.params[param].written, offset: 0, layout: view.layout })
        }
        _ => None,
    };
    params.into_iter().filter_map(member).collect()
}

impl<'a> Region<'a> {
    fn plan(kernel: &Checked, mut members: Vec<Member<'a>>) -> Result<Region<'a>> {
        if let [only] = &mut members[..] {
            let (layout, span) = (only.layout, only.layout.span());
            if layout.is_dense() {
                only.offset = -span.start;
                let verbatim = Some(only.view.origin.wrapping_offset(span.start));
                return Ok(Region { members, bytes: span.len(), verbatim, buffer: None });
            }
            // Elements that overlap stay so if they are written, or to save space.
            if !(layout.distinct().may_overlap_itself() && (only.written || layout.has_whole_strides())) {
                only.layout = layout.packed();
                return Ok(Region { members, bytes: layout.distinct().bytes(), verbatim: None, buffer: None });
            }
        }

        let origin = |member: &Member| member.view.origin.addr() as isize;
        let start = members.iter().map(|member| origin(member) + member.layout.span().start).min().unwrap_or(0);
        let end = members.iter().map(|member| origin(member) + member.layout.span().end).max().unwrap_or(0);
        let aligns = |base: isize, member: &Member| {
            member.layout.has_whole_strides() && (origin(member) - base) % member.layout.dtype.size() as isize == 0
        };
        let mut bases = (0..ALIGNMENT as isize).map(|padding| start - padding);
        let Some(base) = bases.find(|&base| members.iter().all(|member| aligns(base, member))) else {
            let names: Vec<_> =
                members.iter().map(|member| format!("`{}`", kernel.params[member.param].name)).collect();
            return Err(error!(
                Value,
                "kernel `{}` was given overlapping, misaligned elements in {}, and writes them\n  \
                 = help: pass a contiguous copy",
                kernel.name,
                names.join(" and ")
            ));
        };
        members.iter_mut().for_each(|member| member.offset = origin(member) - base);
        let mut region = Region { members, bytes: (end - base) as usize, verbatim: None, buffer: None };
        if region.bytes / 2 > region.held_bytes() {
            region.close_gaps();
        }
        Ok(region)
    }

    fn held_bytes(&self) -> usize {
        self.members.iter().map(|member| member.layout.distinct().bytes()).fold(0, usize::saturating_add)
    }

    fn close_gaps(&mut self) {
        let lattice = |Member { offset, layout, .. }: &Member| {
            let (mut extents, mut strides) = ([1; 3], [0; 3]);
            for axis in (0..layout.rank).filter(|&axis| layout.shape()[axis] > 1) {
                (extents[axis], strides[axis]) = (layout.shape()[axis] as isize, layout.strides()[axis]);
            }
            Lattice { origin: *offset, extents, strides, size: layout.dtype.size() as isize }
        };
        let mut lattices: Vec<_> = self.members.iter().map(lattice).collect();
        let unit = lattices.iter().map(|lattice| lattice.size).fold(1, isize::max);
        self.bytes = gaps::close(&mut lattices, unit) as usize;
        for (member, lattice) in self.members.iter_mut().zip(lattices) {
            member.offset = lattice.origin;
            member.layout = Layout::existing(member.layout.dtype, member.layout.shape(), &lattice.strides);
        }
    }

    /// Whether gaps that no layout can close, as between a row and a column that cross, make an image too dear. Each
    /// member is then copied by itself.
    fn is_sparse(&self) -> bool {
        self.bytes.saturating_sub(CHEAP_BYTES) / 4 > self.held_bytes()
    }

    fn image(&self) -> Result<Vec<u8>> {
        let mut image = Vec::new();
        image.try_reserve_exact(self.bytes).map_err(|_| out_of_memory(self.bytes))?;
        image.resize(self.bytes, 0);
        Ok(image)
    }

    fn upload(&mut self, device: &Device) -> Result<()> {
        let driver = device.driver();
        let buffer = Some(driver.allocate(self.bytes)?);
        let storage = Storage::spanning(device, Layout::row(DType::U8, self.bytes), buffer, false);
        let buffer = storage.buffer().expect("it was given one");
        if let Some(start) = self.verbatim {
            // SAFETY: a dense view's span is all elements, and the buffer is new and has its size.
            unsafe { driver.write(buffer, 0, slice::from_raw_parts(start, self.bytes)) }?;
        } else if self.is_sparse() {
            for member in &self.members {
                let own = storage.view(member.layout, member.offset)?;
                copy_now(&Arg::on_device(&own, true), &Arg::new(Value::Host(*member.view)))?;
            }
        } else {
            let mut image = self.image()?;
            for member in &self.members {
                let to = image.as_mut_ptr().wrapping_offset(member.offset);
                // SAFETY: the view is readable, and the plan put the member within the image.
                unsafe { copy_elements(&member.at(to), member.view) };
            }
            // SAFETY: the buffer is new, and has the image's size.
            unsafe { driver.write(buffer, 0, &image) }?;
        }
        self.buffer = Some(storage);
        Ok(())
    }

    fn download(&self) -> Result<()> {
        let Some(storage) = &self.buffer else { return Ok(()) };
        let (driver, buffer) = (storage.device.driver(), storage.buffer().expect("it was given one"));
        if let Some(start) = self.verbatim {
            // SAFETY: the binder has checked that the view is writable, and its span is all elements.
            return Ok(unsafe { driver.read(buffer, 0, slice::from_raw_parts_mut(start, self.bytes)) }?);
        }
        if self.is_sparse() {
            return self.members.iter().filter(|member| member.written).try_for_each(|member| {
                let own = storage.view(member.layout, member.offset)?;
                copy_now(&Arg::new(Value::Host(*member.view)), &Arg::on_device(&own, false))
            });
        }
        let mut image = self.image()?;
        // SAFETY: the buffer has the image's size.
        unsafe { driver.read(buffer, 0, &mut image) }?;
        for member in self.members.iter().filter(|member| member.written) {
            let from = image.as_mut_ptr().wrapping_offset(member.offset);
            // SAFETY: the binder has checked that the view is writable, and the plan put the member within the image.
            unsafe { copy_elements(member.view, &member.at(from)) };
        }
        Ok(())
    }
}
