//! What code is generated for, as data. A driver describes its device here, and passes ask nothing else about it.

mod cpu;
mod quirks;

pub use cpu::{Cpu, Form, Isa, VectorMath};
pub use quirks::{Compiler, Quirks};

use crate::options::Backend;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub backend: Backend,
    pub machine: Machine,
    pub capabilities: Capabilities,
    pub quirks: Quirks,
}

/// What runs the work-items. Each has a list of passes of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// Our own loops and vectors, on our own threads.
    Cpu(Cpu),
    /// An OpenCL driver that runs each block as a loop on a CPU.
    CpuRuntime {
        max_block_items: u32,
    },
    Gpu,
}

/// What a language and a device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capabilities {
    /// `fma` is an instruction. Where it is not, nothing is fused.
    pub fma: bool,
    /// The compiler is told that signed arithmetic wraps.
    pub signed_wraps: bool,
    /// The language has `min` and `max` for integers.
    pub integer_min_max: bool,
    /// The hardware converts between `f16` and `f32`.
    pub converts_halves: bool,
    /// On OpenCL: the compiler takes the host's assembly, and a plain load sees what other cores have stored.
    pub is_native_code: bool,
}

impl Capabilities {
    /// What a language offers on any device.
    pub fn of(backend: Backend) -> Capabilities {
        let is_for_gpus = backend != Backend::C;
        Capabilities {
            fma: true,
            signed_wraps: false,
            integer_min_max: is_for_gpus,
            converts_halves: is_for_gpus,
            is_native_code: false,
        }
    }
}

impl Target {
    pub fn c(cpu: Cpu, fma: bool) -> Target {
        let capabilities = Capabilities { fma, signed_wraps: true, ..Capabilities::of(Backend::C) };
        Target { backend: Backend::C, machine: Machine::Cpu(cpu), capabilities, quirks: Quirks::of(Compiler::C) }
    }

    pub fn opencl(machine: Machine, compiler: Compiler, fma: bool) -> Target {
        let capabilities = Capabilities {
            fma,
            converts_halves: machine == Machine::Gpu,
            is_native_code: matches!(compiler, Compiler::Pocl { .. })
                && cfg!(any(target_arch = "x86_64", target_arch = "aarch64")),
            ..Capabilities::of(Backend::OpenCl)
        };
        Target { backend: Backend::OpenCl, machine, capabilities, quirks: Quirks::of(compiler) }
    }

    pub fn cuda() -> Target {
        let (capabilities, quirks) = (Capabilities::of(Backend::Cuda), Quirks::of(Compiler::Nvrtc));
        Target { backend: Backend::Cuda, machine: Machine::Gpu, capabilities, quirks }
    }

    pub fn is_gpu(self) -> bool {
        self.machine == Machine::Gpu
    }

    pub fn is_c(self) -> bool {
        self.backend == Backend::C
    }
}
