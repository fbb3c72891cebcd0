//! Chooses a launch's groups, or checks the user's, against the limits of the device and the kernel.

use super::bind::Bound;
use super::size::Size;
use crate::abi::Abi;
use crate::compile::{Checked, MAX_WORK_ITEMS};
use crate::driver::Program;
use crate::error::{Error, Result, error};
use crate::limits::{MAX_AXES, SUBGROUP};
use crate::options::Backend;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::group_shape;

/// The alignment of each `Local` argument.
pub const LOCAL_ALIGNMENT: usize = 16;

/// What decides the groups of one launch.
pub struct Groups<'a> {
    kernel: &'a Checked,
    bound: &'a [Bound<'a>],
    device: &'a Device,
    /// The user's local size, flattened.
    given: Option<[u32; MAX_AXES]>,
}

impl<'a> Groups<'a> {
    /// Refuses a local size that is past a limit, and a kernel that is past one even in groups of one.
    #[inline]
    pub fn new(kernel: &'a Checked, bound: &'a [Bound], device: &'a Device, local: Option<Size>) -> Result<Self> {
        let mut groups = Groups { kernel, bound, device, given: None };
        let mut items = 1;
        if let Some(local) = local {
            let flat = local.flatten(kernel.axes, "local")?;
            let (product, most) = (flat.iter().product::<i64>(), device.limits().max_block_items);
            if product == 0 {
                return Err(error!(Value, "the local size {local} is empty: each axis must be at least 1"));
            }
            if product > most.into() {
                return Err(error!(
                    Value,
                    "the local size {local} is past the limit of {most} work-items in a group on {device}"
                ));
            }
            groups.given = Some(flat.map(|extent| extent as u32));
            items = if groups.matter() { product as u32 } else { 1 };
        }
        if groups.fit(items) { Ok(groups) } else { Err(groups.too_much_memory(items)) }
    }

    /// Whether the kernel can tell one group size from another.
    #[inline]
    pub fn matter(&self) -> bool {
        self.kernel.whole_groups || self.bound.iter().any(|arg| matches!(arg, Bound::Local(_)))
    }

    /// The local size that the kernel sees, with at most `limit` work-items.
    #[inline]
    pub fn local_size(&self, size: [i64; MAX_AXES], limit: u32) -> Result<[u32; MAX_AXES]> {
        if !self.matter() {
            return Ok([1; MAX_AXES]);
        }
        let local = match self.given {
            Some(given) if given.iter().product::<u32>() > limit => {
                return Err(error!(
                    Value,
                    "the local size is past the limit of {limit} work-items in a group for kernel `{}` on {}",
                    self.kernel.name,
                    self.device
                ));
            }
            Some(given) => given,
            None if self.kernel.collectives.need_whole_rows => {
                [self.usual_items(size, limit, None).max(SUBGROUP as u32), 1, 1]
            }
            None if self.kernel.runs_once() && size == [1; MAX_AXES] => [1; MAX_AXES],
            None => {
                // The compiler has yet to say which of the hardware's axes each one runs along.
                let axis_limit = self.device.limits().max_block[..self.kernel.axes].iter().copied().min().unwrap_or(1);
                group_shape::square_group(size, self.usual_items(size, limit, None), axis_limit)
            }
        };
        if self.kernel.collectives.need_whole_rows && !(local[0] as usize).is_multiple_of(SUBGROUP) {
            return Err(error!(
                Value,
                "the local size is {} along axis 0, and kernel `{}` needs a multiple of {SUBGROUP}\n  = note: with any \
                 other, only a part of a sub-group might reach one of its collectives",
                local[0],
                self.kernel.name
            ));
        }
        let rounded = (0..MAX_AXES).map(|axis| (size[axis] as u128).next_multiple_of(local[axis].into()));
        if rounded.product::<u128>() > MAX_WORK_ITEMS as u128 {
            return Err(error!(Value, "in whole groups, the launch is past the limit of {MAX_WORK_ITEMS} work-items"));
        }
        Ok(local)
    }

    /// The block along the hardware's axes, for a program that was generated for `local`.
    #[inline]
    pub fn block(
        &self,
        abi: &Abi,
        size: [i64; MAX_AXES],
        local: [u32; MAX_AXES],
        program: &dyn Program,
    ) -> Result<[u32; MAX_AXES]> {
        let (limits, limit) = (self.device.limits(), program.max_block_items());
        let to_hardware = |extents: [u32; MAX_AXES]| abi.axes.map(|axis| extents[axis]);
        let past_limit = |block: [u32; MAX_AXES]| (0..MAX_AXES).find(|&axis| block[axis] > limits.max_block[axis]);
        if limits.shares_host_memory {
            return Ok(abi.block.unwrap_or_else(|| to_hardware(local)));
        }
        if let Some(block) = abi.block.or(self.matter().then(|| to_hardware(local))) {
            return match past_limit(block) {
                None => Ok(block),
                Some(axis) => Err(error!(
                    Value,
                    "the local size is {} along axis {}, past the limit of {} on {}",
                    block[axis],
                    abi.axes[axis],
                    limits.max_block[axis],
                    self.device
                )),
            };
        }
        let usable = |block: &[u32; MAX_AXES]| {
            let items = block.iter().product();
            past_limit(*block).is_none() && items <= limit && self.fit(items)
        };
        let items = || self.usual_items(size, limit, program.best_block_items());
        let usual = || group_shape::long_block(abi.axes.map(|axis| size[axis]), items(), limits.max_block);
        Ok(self.given.map(to_hardware).filter(usable).unwrap_or_else(usual))
    }

    fn usual_items(&self, size: [i64; MAX_AXES], limit: u32, best: Option<u32>) -> u32 {
        let limits = self.device.limits();
        let mut items = group_shape::usual_items(size, limit.min(limits.max_block_items), best, limits.compute_units);
        while items > 1 && !self.fit(items) {
            items /= 2;
        }
        items
    }

    /// The bytes that a `Local` argument takes in a group of `items`. OpenCL allows no empty one.
    #[inline]
    pub fn local_argument_bytes(&self, param: usize, items: u32) -> usize {
        let Bound::Local(elements) = self.bound[param] else { return 0 };
        let bytes = elements.saturating_mul(items as usize).saturating_mul(self.kernel.params[param].ty.dtype().size());
        bytes.max(1).checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(usize::MAX)
    }

    /// The bytes of the `Local` arguments before the parameter `end`.
    #[inline]
    pub fn local_bytes_before(&self, end: usize, items: u32) -> usize {
        (0..end).fold(0, |bytes: usize, param| bytes.saturating_add(self.local_argument_bytes(param, items)))
    }

    #[inline]
    fn local_bytes(&self, items: u32) -> usize {
        let fixed = self.kernel.local_bytes + self.collective_bytes(items);
        fixed.saturating_add(self.local_bytes_before(self.bound.len(), items))
    }

    /// CUDA needs an element for each warp in a sum, a least, a greatest and a scan, and one to broadcast.
    #[inline]
    fn collective_bytes(&self, items: u32) -> usize {
        let is_native = self.device.limits().target.backend == Backend::Cuda;
        let elements = if is_native { 5 * SUBGROUP } else { (items as usize).next_multiple_of(SUBGROUP) };
        self.kernel.collectives.board_bytes * elements
    }

    #[inline]
    fn fit(&self, items: u32) -> bool {
        let limits = self.device.limits();
        self.local_bytes(items) <= limits.max_local_bytes
            && limits.max_block_private_bytes.is_none_or(|most| self.kernel.private_bytes * items as usize <= most)
    }

    #[cold]
    fn too_much_memory(&self, items: u32) -> Error {
        let (name, device, limits) = (&self.kernel.name, self.device, self.device.limits());
        let help = if items > 1 { "use a smaller local size, or smaller arrays" } else { "use smaller arrays" };
        let (bytes, most) = (self.local_bytes(items), limits.max_local_bytes);
        if bytes <= most {
            return error!(
                Value,
                "with a local size of {items}, the private arrays of kernel `{name}` take {} bytes of memory in a group, but \
                 {device} allows {}\n  = note: this counts a buffer for each assignment whose sides may overlap\n  \
                 = help: {help}",
                self.kernel.private_bytes * items as usize,
                limits.max_block_private_bytes.unwrap_or_default(),
            );
        }
        let takers = self
            .kernel
            .params
            .iter()
            .enumerate()
            .map(|(at, param)| (format!("parameter `{}` takes", param.name), self.local_argument_bytes(at, items)));
        let takers = takers.chain([("its fixed local arrays take".to_owned(), self.kernel.local_bytes)]);
        let takers = takers.chain([("its collectives take".to_owned(), self.collective_bytes(items))]);
        let notes: String =
            takers.filter(|(_, bytes)| *bytes > 0).map(|(who, bytes)| format!("\n  = note: {who} {bytes}")).collect();
        error!(
            Value,
            "with a local size of {items}, kernel `{name}` needs {bytes} bytes of local memory, but {device} has \
             {most}{notes}\n  = help: {help}"
        )
    }
}
