//! The kernels for the shards of a distributed launch. A shard is one device's part of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::size::{self, Size};
use crate::compile::{ArrayUse, Checked, Inlined, Placement, Run, Shard, Window};
use crate::error::{Result, error};
use crate::limits::MAX_AXES;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::group_shape;
use crate::runtime::kernels::kernel::Kernel;
use crate::signature::{Declared, Number};
use crate::structure::leaf_type_name;

/// Every device allows this many work-items in a group, along any axis.
const GROUP_ITEMS: u32 = 64;

/// A kernel with a type for every parameter, which gives a kernel for each shard of a launch.
pub struct Shardable {
    kernel: Kernel,
    checked: Arc<Checked>,
    inlined: Inlined,
    /// The first shard of each placement, whose compiled code the later ones use.
    first: Mutex<HashMap<Placement, Kernel>>,
}

impl Shardable {
    /// Only the types of `args` matter, and which of them are the same array.
    pub fn new(kernel: &Kernel, args: &[Arg]) -> Result<Shardable> {
        let checked = kernel.instance(args, kernel.checks())?.checked.clone();
        Ok(Shardable { kernel: kernel.clone(), inlined: checked.inlined()?, checked, first: Mutex::default() })
    }

    /// How many axes the kernel names.
    pub fn axes(&self) -> usize {
        self.checked.axes
    }

    /// By parameter.
    pub fn uses(&self) -> &[ArrayUse] {
        &self.inlined.uses
    }

    /// The size of a launch that is given none. `shapes` has an entry for each parameter.
    pub fn default_size(&self, shapes: &[Option<Vec<usize>>]) -> Result<[i64; MAX_AXES]> {
        let shapes = || shapes.iter().map(Option::as_deref);
        size::default_size(&self.checked, self.kernel.own_params(), shapes)?.flatten(self.axes(), "global")
    }

    /// The size in the kernel's own axes and, if it runs whole groups, the local size that every shard must have.
    pub fn sizes(&self, global: Size, local: Option<Size>) -> Result<([i64; MAX_AXES], Option<[i64; MAX_AXES]>)> {
        let global = global.flatten(self.axes(), "global")?;
        let local = match local {
            Some(local) => local.flatten(self.axes(), "local")?,
            None if self.checked.runs_once() && global == [1; MAX_AXES] => global,
            None => group_shape::square_group(global, GROUP_ITEMS, GROUP_ITEMS).map(i64::from),
        };
        if local == [0; MAX_AXES] {
            return Err(error!(Value, "the local size is empty: each axis must be at least 1"));
        }
        Ok((global, self.checked.whole_groups.then_some(local)))
    }

    /// A kernel to launch with the shard's own size, on arrays that hold what its windows say. It takes the same
    /// arguments otherwise.
    pub fn shard(&self, shard: Shard) -> Result<Kernel> {
        if shard.windows.len() != self.checked.params.len() || !shard.is_sound() {
            return Err(error!(Value, "{shard:?} is no shard of kernel `{}`", self.checked.name));
        }
        for (param, windows) in self.checked.params.iter().zip(&shard.windows) {
            let whole = |window: &Window| window.held == Run { first: 0, count: window.extent, step: 1 };
            let mut inner = windows.iter().rev().zip(param.element_shape.iter().rev());
            if inner.any(|(window, &extent)| window.extent != extent as i64 || !whole(window)) {
                return Err(error!(
                    Value,
                    "parameter `{}` of kernel `{}` takes {}, so its last axes must be {:?}, and whole in each chunk",
                    param.name,
                    self.checked.name,
                    leaf_type_name(param.ty, &param.element_shape),
                    param.element_shape
                ));
            }
        }
        let (checked, placement, places) = self.checked.for_shard(&self.inlined, shard)?;
        let place = |value: i64| Declared { name: String::new(), ty: None, default: Some(Number::Int(value.into())) };
        let params: Vec<_> = self.kernel.declared().iter().cloned().chain(places.into_iter().map(place)).collect();
        let mut first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        let kernel = self.kernel.beside_twin(checked, &params, first.get(&placement));
        first.entry(placement).or_insert_with(|| kernel.clone());
        Ok(kernel)
    }
}
