//! A kernel, and everything that has been compiled from it.

use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use super::autotune::Tuner;
use super::chain::Chain;
use super::infer::infer_types;
use super::leaves::{Leaves, Param};
use super::twins::{same_twins, twins};
use crate::compile::{self, Checked, Compilation, Dump, Settings, Variants};
use crate::driver::Program;
use crate::driver::cpu::processor::Processor;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::options::{Backend, Checks};
use crate::runtime::arrays::arg::{Arg, PerParam};
use crate::runtime::devices::device::Device;
use crate::runtime::devices::group_shape;
use crate::runtime::output;
use crate::signature::{Declared, ParamType};
use crate::target::{Compiler, Machine, Target};

/// The work-items along each axis of the launch that `source_as_launched` shows.
const LARGE_EXTENT: i64 = 1 << 15;

/// A Python function that runs once for each work-item of a launch.
///
/// It is compiled for a device at its first launch there. Clones share what has been compiled.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    module: Arc<compile::Module>,
    name: String,
    /// With the types of `settings` filled in.
    params: Vec<Declared>,
    leaves: Leaves,
    settings: Settings,
    checks: Checks,
    instances: Chain<Instance>,
}

/// A kernel with a type for every parameter.
pub struct Instance {
    /// The types that the untyped parameters took.
    inferred: Vec<ParamType>,
    /// See [`twins`].
    twins: Vec<[usize; 2]>,
    pub checked: Arc<Checked>,
    compiled: Arc<Chain<Compiled>>,
}

/// An instance on one device.
pub struct Compiled {
    device: Device,
    checks: Checks,
    pub variants: Variants<OnceLock<Box<dyn Program>>>,
    pub tuner: Tuner,
    /// The largest group that the device has not yet refused for this kernel.
    pub max_group_items: AtomicU32,
}

impl Kernel {
    pub(in crate::runtime) fn declare(
        module: Arc<compile::Module>,
        name: &str,
        params: Vec<Declared>,
        leaves: Leaves,
        settings: Settings,
        checks: Checks,
    ) -> Kernel {
        let name = name.to_owned();
        Kernel(Arc::new(Inner { module, name, params, leaves, settings, checks, instances: Chain::default() }))
    }

    /// A kernel with this one's options, whose code is `checked`.
    pub(in crate::runtime) fn beside(&self, checked: Checked) -> Kernel {
        Kernel::of_checked(self.0.module.clone(), Arc::new(checked), &[], self.0.checks)
    }

    /// As `beside`, with `params`' defaults. `twin` came from here with the same code: what either compiles serves both.
    pub(in crate::runtime) fn beside_twin(
        &self,
        checked: Checked,
        params: &[Declared],
        twin: Option<&Kernel>,
    ) -> Kernel {
        let twin = twin.and_then(|twin| twin.0.instances.find_or_add(|_| true, || Err(())).ok());
        let compiled = twin.map(|twin| twin.compiled.clone()).unwrap_or_default();
        Kernel::of_compiled(self.0.module.clone(), Arc::new(checked), params, self.0.checks, compiled)
    }

    /// A kernel that the compiler has made. `written` are its first parameters, as the source has them.
    pub(in crate::runtime) fn of_checked(
        module: Arc<compile::Module>,
        checked: Arc<Checked>,
        written: &[Declared],
        checks: Checks,
    ) -> Kernel {
        Kernel::of_compiled(module, checked, written, checks, Arc::default())
    }

    /// Whether the two are clones.
    pub(in crate::runtime) fn is(&self, other: &Kernel) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn of_compiled(
        module: Arc<compile::Module>,
        checked: Arc<Checked>,
        written: &[Declared],
        checks: Checks,
        compiled: Arc<Chain<Compiled>>,
    ) -> Kernel {
        let declare = |(at, param): (usize, &crate::signature::Param)| Declared {
            name: param.name.clone(),
            ty: Some(param.ty),
            default: written.get(at).and_then(|param| param.default),
        };
        let params = checked.params.iter().enumerate().map(declare).collect();
        let kernel = Kernel::declare(module, &checked.name, params, Leaves::default(), Settings::default(), checks);
        let instance = || {
            Ok::<_, ()>(Instance {
                inferred: Vec::new(),
                twins: Vec::new(),
                checked: checked.clone(),
                compiled: compiled.clone(),
            })
        };
        _ = kernel.0.instances.find_or_add(|_| true, instance);
        kernel
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What its module or its decorator asks to have checked.
    pub fn checks(&self) -> Checks {
        self.0.checks
    }

    /// Its parameters, as far as they are known before a launch.
    pub fn params(&self) -> Vec<Param> {
        self.0.leaves.params(self.leaf_params())
    }

    fn leaf_params(&self) -> Vec<Param> {
        if let Some(Ok(checked)) = self.is_typed().then(|| self.checked()) {
            return params_of(checked);
        }
        let narrow = |dtype| match dtype {
            DType::F64 if self.0.settings.single => DType::F32,
            DType::C128 if self.0.settings.single => DType::C64,
            other => other,
        };
        let dtype = |param: &Declared| param.ty.map(|ty| narrow(ty.dtype()));
        self.0
            .params
            .iter()
            .map(|param| Param { name: param.name.clone(), dtype: dtype(param), written: false })
            .collect()
    }

    /// The kernel as a self-contained source for people to read, or to build without pykern. It has no run-time checks.
    pub fn source(&self, backend: Backend) -> Result<String> {
        Ok(compile::plain_source(&[self.checked()?], backend))
    }

    /// What a large launch on contiguous arrays really compiles, with its checks and, for C, this processor's vectors.
    /// A launch whose sizes prove a check leaves it out. It needs no device.
    pub fn source_as_launched(&self, backend: Backend) -> Result<String> {
        self.compile_typical_launch(backend, &mut Dump::off())
    }

    pub(crate) fn compile_typical_launch(&self, backend: Backend, dump: &mut Dump) -> Result<String> {
        let target = match backend {
            Backend::C => Processor::detect(1)?.target(),
            Backend::OpenCl => Target::opencl(Machine::Gpu, Compiler::Other, true),
            Backend::Cuda => Target::cuda(),
        };
        check_runs_on(backend, self.0.checks)?;
        let checked = &self.instance_with(&[], &[], self.0.checks)?.checked;
        let large = std::array::from_fn(|axis| if axis < checked.axes { LARGE_EXTENT } else { 1 });
        let group = group_shape::square_group(large, group_shape::usual_items(large, u32::MAX, None, 1), u32::MAX);
        Ok(Compilation { kernel: checked, target, checks: self.0.checks }.of_typical_launch(group, dump).source)
    }

    #[inline]
    pub(in crate::runtime) fn declared(&self) -> &[Declared] {
        &self.0.params
    }

    #[inline]
    pub(crate) fn leaves(&self) -> &Leaves {
        &self.0.leaves
    }

    /// Calls `work` with the leaves of a caller's arguments.
    #[inline(always)]
    pub(in crate::runtime) fn with_leaves<R>(&self, args: &[Arg], work: impl FnOnce(&[Arg]) -> Result<R>) -> Result<R> {
        self.0.leaves.of(("kernel", &self.0.name), args, work)
    }

    /// How many parameters come before those for what was captured.
    #[inline]
    pub(in crate::runtime) fn own_params(&self) -> usize {
        self.0.params.len().saturating_sub(self.0.leaves.captured)
    }

    /// Its code for each set of types so far.
    pub(in crate::runtime) fn instances(&self) -> impl Iterator<Item = &Checked> {
        self.0.instances.iter().map(|instance| &*instance.checked).filter(|checked| !checked.sanitised)
    }

    pub(in crate::runtime) fn is_typed(&self) -> bool {
        self.0.params.iter().all(|param| param.ty.is_some())
    }

    /// The kernel with no argument to take a type from, which is an error unless it is typed.
    pub(crate) fn checked(&self) -> Result<&Arc<Checked>> {
        Ok(&self.instance_with(&[], &[], Checks::Bounds)?.checked)
    }

    #[inline]
    pub(in crate::runtime) fn instance(&self, args: &[Arg], checks: Checks) -> Result<&Instance> {
        let mut inferred = PerParam::new();
        infer_types(&self.0.name, &self.0.params, &self.0.leaves, args, &mut inferred)?;
        let instance = self.instance_with(&inferred, &[], checks)?;
        if instance.checked.apart.is_empty() {
            return Ok(instance);
        }
        self.instance_with(&inferred, &twins(&instance.checked, args)?, checks)
    }

    #[inline]
    fn instance_with(&self, inferred: &[ParamType], twins: &[[usize; 2]], checks: Checks) -> Result<&Instance> {
        let sanitised = checks == Checks::Full;
        let Inner { module, name, params, settings, instances, .. } = &*self.0;
        let check = || {
            let mut settings = Settings { sanitised, twins: twins.to_vec(), ..settings.clone() };
            let untyped = params.iter().filter(|param| param.ty.is_none()).map(|param| param.name.clone());
            settings.types.extend(untyped.zip(inferred.iter().copied()));
            let checked = Arc::new(module.check(name, &settings)?);
            checked.warnings.iter().for_each(|warning| output::warn(warning));
            Ok(Instance { inferred: inferred.to_vec(), twins: twins.to_vec(), checked, compiled: Arc::default() })
        };
        let is_wanted = |instance: &Instance| {
            same_twins(&instance.twins, twins)
                && instance.inferred == inferred
                && instance.checked.sanitised == sanitised
        };
        instances.find_or_add(is_wanted, check)
    }
}

impl Instance {
    #[inline]
    pub fn on(&self, device: &Device, checks: Checks) -> Result<&Compiled> {
        let start = || {
            check_runs_on(device.backend(), checks)?;
            let variants = Variants::new(self.checked.clone(), device.limits().target, checks);
            Ok(Compiled {
                device: device.clone(),
                checks,
                variants,
                tuner: Tuner::new(device.limits().compute_units),
                max_group_items: u32::MAX.into(),
            })
        };
        self.compiled.find_or_add(|compiled| compiled.device == *device && compiled.checks == checks, start)
    }
}

fn check_runs_on(backend: Backend, checks: Checks) -> Result<()> {
    if checks != Checks::Full || backend == Backend::C {
        return Ok(());
    }
    Err(error!(
        Value,
        "`checks=\"full\"` runs only on the `c` back end, not on `{backend}`\n  \
         = help: check the kernel on `c`, with the same local size: it finds the races that any device could have"
    ))
}

pub fn params_of(checked: &Checked) -> Vec<Param> {
    let describe = |param: &crate::signature::Param| Param {
        name: param.name.clone(),
        dtype: Some(param.ty.dtype()),
        written: param.written && matches!(param.ty, ParamType::Array { .. }),
    };
    checked.params.iter().map(describe).collect()
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.0.name).finish_non_exhaustive()
    }
}
