//! Checks a launch for an embedder's interpreter to run, and starts it as any other launch is started.

use std::panic::Location;

use crate::error::Result;
use crate::limits::MAX_AXES;
use crate::options::Checks;
use crate::runtime::arrays::arg::{Arg, PerParam};
use crate::runtime::devices::device::Device;
use crate::runtime::graph::action::Action;
use crate::runtime::graph::interpreted::{Interpreted, Interpreter};
use crate::runtime::launch::bind;
use crate::runtime::launch::builder::Launch;
use crate::runtime::launch::groups::Groups;
use crate::runtime::operation::OperationKind;
use crate::runtime::scope::call_site::CallSite;
use crate::signature::ParamType;

/// A launch that has passed every check.
pub struct CheckedLaunch {
    /// The work-items along each of the kernel's axes, before any rounding.
    pub size: [i64; MAX_AXES],
    /// `None` when the kernel cannot tell one group from another.
    pub local_size: Option<[u32; MAX_AXES]>,
    /// One more than the highest axis that the kernel names.
    pub axes: usize,
    /// Whether it reaches a barrier.
    pub has_barriers: bool,
    /// The type of each parameter.
    pub types: Vec<ParamType>,
    /// What starts it.
    pub interpreted: Interpreted,
}

/// Checks a launch as `device` would, and builds and runs nothing.
pub fn check_launch(launch: &Launch, device: &Device, args: &[Arg]) -> Result<CheckedLaunch> {
    let kernel = &launch.kernel().instance(args, Checks::Bounds)?.checked;
    let mut bound = PerParam::new();
    bind::bind(kernel, launch.kernel().declared(), args, device, &mut bound)?;
    let size = launch.size(kernel, &bound)?;
    let groups = Groups::new(kernel, &bound, device, launch.sizes().1)?;
    let local_size =
        (groups.matter() && size != [0; MAX_AXES]).then(|| groups.local_size(size, u32::MAX)).transpose()?;
    let types = kernel.params.iter().map(|param| param.ty).collect();
    let interpreted = Interpreted::new(launch.kernel(), kernel, args, &bound);
    Ok(CheckedLaunch { size, local_size, axes: kernel.axes, has_barriers: kernel.has_barriers, types, interpreted })
}

impl Interpreted {
    /// Runs it at once, or else whenever the graph that is being recorded runs.
    #[track_caller]
    pub fn launch(&self, interpreter: Interpreter) -> Result<()> {
        let Some(site) = CallSite::of(Location::caller()) else { return interpreter(&self.scalars, None) };
        let operation = site.operation(OperationKind::Launch, &self.checked.name, self.arguments(), None, self.bytes);
        site.announce(&operation)?;
        match site.graph() {
            Some(graph) => graph.record(&site.scope.blocks, operation, Action::Interpreted(self.clone(), interpreter)),
            None => self.run(&interpreter, &operation, &site.profiles()),
        }
    }
}
