//! Picks the variant that suits a launch, builds it, and settles groups that the built code allows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::bind::{self, Bound};
use super::groups::Groups;
use super::mirror::Mirrors;
use crate::compile::{ArgFacts, Checked, LaunchFacts};
use crate::driver::cpu::interrupt;
use crate::error::{Error, Result, error};
use crate::limits::MAX_AXES;
use crate::runtime::arrays::arg::PerParam;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::autotune::{Built, Timer};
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
    /// The launch runs at once, and only once, so it may try another form.
    pub may_try: bool,
}

pub struct Selected<'a> {
    /// It has been built.
    pub variant: Arc<Built>,
    pub local_size: [u32; MAX_AXES],
    pub block: [u32; MAX_AXES],
    pub timer: Option<Timer<'a>>,
}

impl Selection<'_> {
    /// `facts` is left with what the variant was chosen for, and `built` is set if it had to be built.
    #[inline]
    pub fn select<'c>(
        &self,
        compiled: &'c Compiled,
        facts: &mut PerParam<ArgFacts>,
        built: &mut bool,
    ) -> Result<Selected<'c>> {
        let disjoint = bind::disjoint(&self.kernel.params, self.bound);
        let aliases_across_types = !disjoint && bind::aliases_across_types(&self.kernel.params, self.bound);
        // A kernel's own limit is known only once it is built, so a group that proves too large is chosen again.
        loop {
            let local_size = self.groups.local_size(self.size, compiled.max_group_items.load(Relaxed))?;
            let items = local_size.iter().product();
            facts.clear();
            for param in 0..self.bound.len() {
                facts.push(self.facts(param, items));
            }
            let launch =
                LaunchFacts { args: facts, requested_size: self.size, local_size, disjoint, aliases_across_types };
            let (variant, timer) = match compiled.variants.select(&launch) {
                variant if variant.doubts.is_some() && self.device.limits().may_autotune => {
                    compiled.tuner.choose(&compiled.variants, &variant, &launch, self.may_try)
                }
                variant => (variant, None),
            };
            let program = match variant.built.get() {
                Some(program) => program,
                None if variant.artifact.abi.uses_f64 && !self.device.limits().has_f64 => {
                    return Err(Error::Backend(self.kernel.explain_need_of_f64(&self.device.limits().name).0));
                }
                None => {
                    // Threads that race each build it: a lock held this long could be inherited by a fork.
                    let outcome = self.device.driver().build(&variant.artifact);
                    if outcome.as_ref().is_err_and(|error| !interrupt::is_stop(error))
                        && timer.as_ref().is_some_and(Timer::withdraw)
                    {
                        continue;
                    }
                    let program = outcome.map_err(|error| error.in_building(&variant.artifact))?;
                    *built = true;
                    variant.built.get_or_init(|| program)
                }
            };
            let limit = program.max_block_items();
            let block = self.groups.block(&variant.artifact.abi, self.size, local_size, &**program)?;
            if block.iter().product::<u32>() <= limit {
                return Ok(Selected { variant, local_size, block, timer });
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
            Bound::Local(elements) => ArgFacts::array(&[elements as i64 * i64::from(group_items)], &[1]),
        }
    }
}
