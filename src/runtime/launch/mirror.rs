//! Plans the mirrors of a launch: buffers on the device for the host arrays that it cannot use in place. That is all of
//! them, or on the CPU those that are not aligned. `copy/mirror.rs` fills them and reads them back.
//!
//! Arguments that share written memory have one buffer, where they share it in the same way.

use super::bind::Bound;
use super::gaps::{self, Lattice};
use crate::compile::Checked;
use crate::error::{Result, error};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::{self, Layout};
use crate::runtime::arrays::storage::Storage;

/// The largest element.
const ALIGNMENT: usize = 16;

/// The mirrors of one launch.
#[derive(Default)]
pub struct Mirrors<'a> {
    pub regions: Vec<Region<'a>>,
}

/// One buffer on the device.
pub struct Region<'a> {
    pub members: Vec<Member<'a>>,
    pub bytes: usize,
    /// Where its bytes lie on the host just as they do on the device, if they do.
    pub verbatim: Option<*mut u8>,
    /// Its bytes, once they are there.
    pub buffer: Option<Storage>,
}

/// An argument's place in its region.
pub struct Member<'a> {
    param: usize,
    pub view: &'a View,
    pub written: bool,
    /// The byte offset of the element whose indices are all zero.
    pub offset: isize,
    pub layout: Layout,
}

impl<'a> Mirrors<'a> {
    /// Decides where everything goes, and copies nothing yet.
    #[inline]
    pub fn plan(kernel: &Checked, bound: &[Bound<'a>], shares_host_memory: bool) -> Result<Mirrors<'a>> {
        let must_move = |view: &View| {
            let aligned = layout::is_multiple(view.origin.addr(), view.layout.dtype.part().size());
            view.layout.len() > 0 && !(shares_host_memory && aligned && view.layout.has_whole_strides())
        };
        let mut mirrors = Mirrors::default();
        for (param, arg) in bound.iter().enumerate() {
            if matches!(arg, Bound::Host(view) if must_move(view)) && mirrors.find(param).is_none() {
                mirrors.regions.push(Region::plan(kernel, entangled(kernel, bound, param))?);
            }
        }
        Ok(mirrors)
    }

    /// A mirrored argument's place, and the address of its buffer once there is one.
    #[inline]
    pub fn find(&self, param: usize) -> Option<(&Member<'a>, u64)> {
        self.regions.iter().find_map(|region| {
            let member = region.members.iter().find(|member| member.param == param)?;
            Some((member, region.buffer.as_ref().map_or(0, |buffer| buffer.place().0)))
        })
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
        let is_mostly_gaps = region.bytes / 2 > region.held_bytes();
        if is_mostly_gaps {
            region.close_gaps();
        }
        Ok(region)
    }

    pub fn held_bytes(&self) -> usize {
        self.members.iter().map(|member| member.layout.distinct().bytes()).fold(0, usize::saturating_add)
    }

    fn close_gaps(&mut self) {
        let lattice = |Member { offset, layout, .. }: &Member| {
            let (mut extents, mut strides) = ([1; MAX_RANK], [0; MAX_RANK]);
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
}
