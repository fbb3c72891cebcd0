//! Makes blocks of the heap out of the arrays that a function with array code is given.

use std::ops::Range;

use super::heap::{Heap, HeapView};
use crate::abi::heap::{Residence, Steps};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::arrays::any_array::AnyArray;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::footprint::{Footprint, may_share, overlap};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::arrays::writes;
use crate::runtime::devices::device::Device;
use crate::runtime::dispatch::copy::copy;
use crate::signature::Param;

/// The device that the first array is on whose memory the host cannot address.
pub fn far_device<'a>(args: &[Arg<'a>]) -> Option<&'a Device> {
    args.iter().find_map(|arg| match arg.value {
        Value::Device { storage, .. } => Some(&storage.device).filter(|device| device.backend() != Backend::C),
        _ => None,
    })
}

pub fn residence_of(args: &[Arg]) -> Residence {
    let steps = args.iter().filter_map(|arg| arg.value.layout()).map(steps_of).max();
    Residence { on_device: far_device(args).is_some(), steps: steps.unwrap_or_default() }
}

fn steps_of(layout: &Layout) -> Steps {
    let mut axes = layout.shape().iter().zip(layout.strides()).rev().enumerate();
    let next =
        |wanted: isize, (inner, (&length, &stride)): (usize, (&usize, &isize))| match stride == wanted || length == 1 {
            true => Ok(wanted.wrapping_mul(length as isize)),
            false => Err(if inner == 0 { Steps::Any } else { Steps::UnitRows }),
        };
    axes.try_fold(layout.dtype.size() as isize, next).err().unwrap_or(Steps::InCOrder)
}

pub fn footprint(arg: &Arg) -> Footprint {
    match arg.value {
        Value::Host(view) => view.footprint(),
        Value::Device { storage, .. } => storage.footprint(),
        _ => None,
    }
}

pub fn is_writable(arg: &Arg) -> bool {
    matches!(arg.value, Value::Host(View { writable: true, .. }) | Value::Device { writable: true, .. })
}

/// An array with the same type, shape and permission as `arg`, for a kernel that reads only its lengths.
pub fn stand_in<'a>(arg: &Arg<'a>) -> Arg<'a> {
    let Some(layout) = arg.value.layout() else { return arg.again() };
    let layout = Layout::existing(layout.dtype, layout.shape(), &[0; crate::limits::MAX_RANK][..layout.rank]);
    let origin = std::ptr::dangling_mut::<u128>().cast();
    Arg::new(Value::Host(View { origin, layout, writable: is_writable(arg), holds_rust_bools: false }))
}

/// One of the call's arrays.
pub struct Given {
    pub position: usize,
    pub view: HeapView,
    /// The function has a copy, because it is in other memory, or is not aligned.
    pub is_copied: bool,
}

/// Arrays that overlap lie in one block, which is how generated code knows that they may.
pub fn lend_to(heap: &mut Heap, args: &[Arg], params: &[Param]) -> Result<Vec<Given>> {
    let mut arrays = Vec::from_iter((0..args.len()).filter(|&at| args[at].value.layout().is_some()));
    arrays.sort_by_key(|&at| footprint(&args[at]).map(|(space, span)| (space, span.start)));
    writes::note(arrays.iter().filter(|&&at| params[at].written).map(|&at| footprint(&args[at])));
    let (mut given, mut rest) = (Vec::new(), &arrays[..]);
    while let Some(&first) = rest.first() {
        let (mut whole, mut count) = (footprint(&args[first]), 1);
        while let Some(next) = rest.get(count).map(|&at| footprint(&args[at])).filter(|next| overlap(&whole, next)) {
            whole = whole.zip(next).map(|((space, ours), (_, theirs))| (space, ours.start..ours.end.max(theirs.end)));
            count += 1;
        }
        let members;
        (members, rest) = rest.split_at(count);
        lend_together(heap, args, params, (members, whole.map_or(0..0, |whole| whole.1)), &mut given)?;
    }
    given.sort_by_key(|given| given.position);
    Ok(given)
}

fn lend_together(
    heap: &mut Heap,
    args: &[Arg],
    params: &[Param],
    (members, mut span): (&[usize], Range<isize>),
    given: &mut Vec<Given>,
) -> Result<()> {
    let layout = |at: usize| args[at].value.layout().expect("it is an array");
    let storages = Vec::from_iter(members.iter().filter_map(|&at| match args[at].value {
        Value::Device { storage, .. } if storage.device.backend() != Backend::C => Some((at, storage)),
        _ => None,
    }));
    if let Some((at, storage)) = storages.iter().find(|(_, storage)| storage.device != heap.device) {
        let (name, theirs, ours) = (&params[*at].name, &storage.device, &heap.device);
        return Err(error!(
            Value,
            "parameter `{name}` was given an array on {theirs}, but the function runs on {ours}"
        ));
    }
    let is_within_reach = heap.is_on_host() == storages.is_empty();
    if heap.is_on_host() {
        span.start -= span.start % members.iter().map(|&at| layout(at).dtype.size()).fold(1, usize::max) as isize;
    }
    let block = if heap.is_on_host() && !span.is_empty() { span.start as i64 } else { heap.new_number() };
    if is_within_reach {
        heap.lend(block, span.len(), bytes_of(storages.iter().map(|(_, storage)| *storage), &span)?);
    }
    for &position in members {
        let (own, size) = (layout(position), layout(position).dtype.size() as isize);
        let shift =
            footprint(&args[position]).map_or(0, |(_, own_span)| own_span.start - own.span().start - span.start);
        if span.is_empty() || is_within_reach && shift % size == 0 && own.has_whole_strides() {
            given.push(Given {
                position,
                view: with_usual_steps(HeapView::of(own, block, (shift / size) as i64)),
                is_copied: false,
            });
            continue;
        }
        let shares = |&&other: &&usize| {
            let footprints = [position, other].map(|at| footprint(&args[at]));
            other != position
                && (params[position].written || params[other].written)
                && may_share(footprints.each_ref(), [Some(own), Some(layout(other))])
        };
        if let Some(&other) = members.iter().find(shares) {
            let [one, other] = [position, other].map(|at| &params[at].name);
            return Err(error!(
                Value,
                "`{one}` and `{other}` overlap, and `{one}` must be copied for this call\n  = help: pass a copy of one"
            ));
        }
        let view = heap.allocate(own.dtype, own.shape(), false)?;
        heap.pin(view.block);
        copy(&heap.elements(&view)?.arg(), &args[position])?;
        given.push(Given { position, view, is_copied: true });
    }
    Ok(())
}

/// An axis of one element may have any step. This gives it the one that generated code may assume.
fn with_usual_steps(mut view: HeapView) -> HeapView {
    let mut inner = 1;
    for [step, length] in view.axes.iter_mut().rev() {
        *step = if *length == 1 { inner } else { *step };
        inner = inner.wrapping_mul(*length);
    }
    view
}

/// The bytes in a span of a device's memory, which these arrays cover.
fn bytes_of<'a>(
    mut storages: impl Iterator<Item = &'a Storage> + Clone,
    span: &Range<isize>,
) -> Result<Option<Storage>> {
    let (owners, Some(first)) = (Vec::from_iter(storages.clone().cloned()), storages.next()) else { return Ok(None) };
    // Another library's views of one array are each memory of their own to us.
    let borrowed = |_| {
        let axes = (&[span.len()][..], &[1][..]);
        // SAFETY: the arrays overlap one another, so all of the span is theirs, and they are kept.
        unsafe { AnyArray::foreign(&first.device, span.start as u64, DType::U8, axes, true, Box::new(owners)) }
            .map(|all| all.storage)
    };
    first.view(Layout::row(DType::U8, span.len()), span.start - first.origin().1).or_else(borrowed).map(Some)
}

/// Gives the arguments what the function has written to its copies of them.
pub fn give_back(heap: &Heap, args: &[Arg], params: &[Param], given: &[Given]) -> Result<()> {
    for Given { position, view, is_copied } in given.iter().filter(|given| params[given.position].written) {
        match args[*position].value {
            _ if !is_writable(&args[*position]) => {}
            _ if *is_copied => copy(&args[*position], &heap.elements(view)?.arg())?,
            // SAFETY: it is writable.
            Value::Host(view @ View { holds_rust_bools: true, .. }) => unsafe { view.repair_bools() },
            _ => {}
        }
    }
    Ok(())
}
