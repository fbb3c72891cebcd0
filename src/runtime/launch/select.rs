//! Picks the variant that suits a launch, builds it, and settles groups that the built code allows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::bind::{self, Bound};
use super::groups::Groups;
use super::mirror::Mirrors;
use super::planned::Built;
use crate::compile::{ArgFacts, Checked, LaunchFacts};
use crate::error::{Error, Result, error};
use crate::limits::MAX_AXES;
use crate::runtime::arrays::arg::PerParam;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Compiled;
use crate::signature::Number;

/// What the choice of a variant depends on.
pub struct Selection<'a> {
    pub kernel: &'a Checked,
    pub bound: &'a [Bound<'a>],
    pub device: &'a Device,
    pub groups: &'a Groups<'a>,
    pub mirrors: &'a Mirrors<'a>,
    pub size: [i64; MAX_AXES],
}

impl Selection<'_> {
    /// The variant, built; the local size; and the block. `facts` is left with what the variant was chosen for, and
    /// `built` is set if it had to be built.
    #[inline]
    pub fn select(
        &self,
        compiled: &Compiled,
        facts: &mut PerParam<ArgFacts>,
        built: &mut bool,
    ) -> Result<(Arc<Built>, [u32; MAX_AXES], [u32; MAX_AXES])> {
        let disjoint = bind::disjoint(&self.kernel.params, self.bound);
        let punned = !disjoint && bind::punned(&self.kernel.params, self.bound);
        // A kernel's own limit is known only once it is built, so a group that proves too large is chosen again.
        loop {
            let local_size = self.groups.local_size(self.size, compiled.max_group_items.load(Relaxed))?;
            let items = local_size.iter().product();
            facts.clear();
            for param in 0..self.bound.len() {
                facts.push(self.facts(param, items));
            }
            let launch = LaunchFacts { args: facts, requested_size: self.size, local_size, disjoint, punned };
            let variant = compiled.variants.select(&launch);
            let program = match variant.built.get() {
                Some(program) => program,
                None if variant.artifact.abi.uses_f64 && !self.device.limits().has_f64 => {
                    return Err(Error::Backend(self.kernel.explain_need_of_f64(&self.device.limits().name).0));
                }
                None => {
                    // Threads that race each build it: a lock held this long could be inherited by a fork.
                    let outcome = self.device.driver().build(&variant.artifact);
                    let program = outcome.map_err(|error| error.in_building(&variant.artifact))?;
                    *built = true;
                    variant.built.get_or_init(|| program)
                }
            };
            let limit = program.max_block_items();
            let block = self.groups.block(&variant.artifact.abi, self.size, local_size, &**program)?;
            if block.iter().product::<u32>() <= limit {
                return Ok((variant, local_size, block));
            }
            if limit >= items || limit == 0 {
                let (name, device) = (&self.kernel.name, self.device);
                return Err(error!(Backend, "kernel `{name}` needs more registers or memory than {device} has"));
            }
            compiled.max_group_items.fetch_min(limit, Relaxed);
        }
    }

    #[inline]
    fn facts(&self, param: usize, group_items: u32) -> ArgFacts {
        match self.bound[param] {
            Bound::Scalar(Number::Int(value)) => ArgFacts::Int(value),
            Bound::Scalar(_) => ArgFacts::Other,
            Bound::Host(view) => self.mirrors.find(param).map_or(&view.layout, |(member, _)| &member.layout).facts(),
            Bound::Device(storage) => storage.layout.facts(),
            Bound::Local(elements) => {
                ArgFacts::Array { shape: [elements as i64 * i64::from(group_items), 1, 1], strides: [1, 0, 0] }
            }
        }
    }
}
