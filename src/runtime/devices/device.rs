//! Devices, and their names.

use std::str::FromStr;
use std::sync::OnceLock;
use std::{env, fmt, ptr};

use super::queue::Queue;
use crate::driver::{self, Description, Driver};
use crate::error::{Error, Result, error};
use crate::fork::undisturbed;
use crate::options::Backend;

const BACKENDS: [(Backend, &str); 3] = [(Backend::C, "c"), (Backend::OpenCl, "opencl"), (Backend::Cuda, "cuda")];

/// Something that runs kernels. It displays as the name that opens it, such as `opencl:1`.
///
/// Clones, and devices opened by the same name, are the same device and share one queue.
#[derive(Clone)]
pub struct Device(&'static State);

struct State {
    backend: Backend,
    index: usize,
    queue: Queue,
}

impl Device {
    /// Opens `c`, `opencl` or `cuda`, with an optional number as in `opencl:1`; `cpu`, which is `c`; or `gpu`, which
    /// counts CUDA's GPUs and then OpenCL's.
    pub fn open(name: &str) -> Result<Device> {
        let (family, index) = parse(name)?;
        let devices = match family {
            Family::Backend(backend) => Device::list(backend)?,
            Family::Gpu => gpus()?,
        };
        devices.get(index).cloned().ok_or_else(|| {
            let known: String =
                devices.iter().map(|device| format!("\n  = note: {device} is {}", device.name())).collect();
            error!(Backend, "there is no device `{name}`{known}")
        })
    }

    /// The device that `PYKERN_BACKEND` names, or else `cpu`. The variable is read once.
    #[inline]
    pub fn from_env() -> Result<Device> {
        static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();
        let open = || match env::var_os("PYKERN_BACKEND").filter(|name| !name.is_empty()) {
            None => Device::open("cpu"),
            Some(name) => Device::open(&name.to_string_lossy()).map_err(|error| match error {
                Error::Value(message) => Error::Value(message + "\n  = note: the name comes from PYKERN_BACKEND"),
                other => other,
            }),
        };
        DEFAULT.get().unwrap_or_else(|| undisturbed(|| DEFAULT.get_or_init(open))).clone()
    }

    /// The devices of a back end, or why it has none.
    pub fn list(backend: Backend) -> Result<Vec<Device>> {
        static FOUND: [OnceLock<Result<Vec<State>>>; BACKENDS.len()] = [const { OnceLock::new() }; BACKENDS.len()];
        let discover = || {
            let drivers = driver::discover(backend)?.into_iter().enumerate();
            Ok(drivers.map(|(index, driver)| State { backend, index, queue: Queue::new(backend, driver) }).collect())
        };
        let found = &FOUND[backend as usize];
        let found = found.get().unwrap_or_else(|| undisturbed(|| found.get_or_init(discover)));
        let found = found.as_ref().map_err(Error::clone)?;
        Ok(found.iter().map(Device).collect())
    }

    /// The language that it runs.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// What its maker calls it.
    pub fn name(&self) -> &str {
        &self.limits().name
    }

    /// Whether it is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.limits().is_gpu
    }

    /// Its multiprocessors, or on the CPU its threads.
    pub fn compute_units(&self) -> usize {
        self.limits().compute_units as usize
    }

    /// The most work-items in a group. A particular kernel may allow fewer.
    pub fn max_group_size(&self) -> usize {
        self.limits().max_block_items as usize
    }

    /// The most local memory that a group can have, in bytes.
    pub fn max_local_bytes(&self) -> usize {
        self.limits().max_local_bytes
    }

    /// The size of its own memory in bytes; `None` where it uses the host's.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.limits().memory_bytes
    }

    /// Waits for all queued launches, and reports the first fault among those that this thread queued.
    pub fn synchronize(&self) -> Result<()> {
        self.queue().synchronize(0)
    }

    #[inline]
    pub(in crate::runtime) fn queue(&self) -> &'static Queue {
        &self.0.queue
    }

    #[inline]
    pub(in crate::runtime) fn driver(&self) -> &'static dyn Driver {
        self.queue().driver()
    }

    #[inline]
    pub(in crate::runtime) fn limits(&self) -> &'static Description {
        self.driver().describe()
    }
}

fn gpus() -> Result<Vec<Device>> {
    let (mut gpus, mut notes) = (Vec::new(), String::new());
    for backend in [Backend::Cuda, Backend::OpenCl] {
        let reason = match Device::list(backend) {
            Ok(devices) => {
                gpus.extend(devices.into_iter().filter(Device::is_gpu));
                "none of its devices is a GPU".to_owned()
            }
            Err(error) => error.to_string().lines().next().unwrap_or_default().into(),
        };
        notes += &format!("\n  = note: {backend}: {reason}");
    }
    if gpus.is_empty() { Err(error!(Backend, "found no GPU{notes}")) } else { Ok(gpus) }
}

enum Family {
    Backend(Backend),
    Gpu,
}

fn parse(name: &str) -> Result<(Family, usize)> {
    let (family, index) = name.split_once(':').unwrap_or((name, "0"));
    let family = match family {
        "cpu" => Some(Family::Backend(Backend::C)),
        "gpu" => Some(Family::Gpu),
        _ => BACKENDS.iter().find(|(_, name)| *name == family).map(|&(backend, _)| Family::Backend(backend)),
    };
    family.zip(index.parse().ok()).ok_or_else(|| {
        error!(
            Value,
            "there is no back end named `{name}`\n  \
             = help: use c, opencl, cuda, cpu or gpu, with an optional device as in opencl:1"
        )
    })
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Device) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend() {
            Backend::C => self.backend().fmt(f),
            backend => f.pad(&format!("{backend}:{}", self.0.index)),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.name())
    }
}

impl Backend {
    /// Every back end, whether or not this machine has a device for it.
    pub fn all() -> impl Iterator<Item = Backend> {
        BACKENDS.into_iter().map(|(backend, _)| backend)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(BACKENDS[*self as usize].1)
    }
}

/// Takes any name that [`Device::open`] does. Only `gpu` looks for a device.
impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Backend> {
        match parse(name)?.0 {
            Family::Backend(backend) => Ok(backend),
            Family::Gpu => Ok(Device::open(name)?.backend()),
        }
    }
}
