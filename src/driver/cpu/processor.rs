//! What this processor and its C library can do, and the compiler flags that say so.

use crate::driver::{Result, knob};
use crate::target::Target;
use crate::target::{Cpu, Form, Isa, VectorMath};
use crate::tuning;

pub struct Processor {
    pub cpu: Cpu,
    pub fma: bool,
    pub flags: Vec<&'static str>,
    /// Differs between any two processors for which `flags` mean different things.
    pub identity: String,
}

impl Processor {
    pub fn detect(threads: usize) -> Result<Processor> {
        let isas = [("portable", Isa::Portable), ("avx2", Isa::Avx2), ("avx512", Isa::Avx512)];
        let most = knob("PYKERN_C_ISA", &isas)?;
        let form = knob("PYKERN_C_FORM", &[("scalar", Form::Scalar), ("vector", Form::Vector)])?;
        let vector_math = knob("PYKERN_C_VECTOR_MATH", &[("none", VectorMath::None)])?.unwrap_or_else(vector_math);
        let isa = most.map_or(arch::isa(), |most| most.min(arch::isa()));
        let (fma, flags) = arch::tuning(isa, most.is_some());
        Ok(Processor {
            cpu: Cpu { isa, vector_math, has_many_threads: threads > tuning::FEW_THREADS, form },
            fma,
            flags,
            identity: arch::identity(),
        })
    }

    /// What a library is built for, whichever processor builds it. The most able comes first.
    pub fn for_libraries() -> Vec<Processor> {
        let of_level = |isa: Isa| {
            let (fma, flags) = arch::tuning(isa, true);
            let cpu = Cpu { isa, vector_math: vector_math(), has_many_threads: true, form: None };
            Processor { cpu, fma, flags, identity: String::new() }
        };
        cfg!(target_arch = "x86_64").then_some(Isa::Avx2).into_iter().chain([Isa::Portable]).map(of_level).collect()
    }

    pub fn target(&self) -> Target {
        Target::c(self.cpu, self.fma)
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
fn vector_math() -> VectorMath {
    // SAFETY: libmvec is part of glibc, and loading it only selects its functions for this processor.
    let Ok(library) = (unsafe { libloading::Library::new("libmvec.so.1") }) else { return VectorMath::None };
    // SAFETY: the symbol is not used.
    let has_tanh = unsafe { library.get::<*const ()>(b"_ZGVbN2v_tanh\0") }.is_ok();
    // Kernels would only load it again.
    std::mem::forget(library);
    if has_tanh { VectorMath::Full } else { VectorMath::Basic }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
fn vector_math() -> VectorMath {
    VectorMath::None
}

pub use arch::{has_fma, identity};

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::x86_64::__cpuid_count;

    use crate::target::Isa;

    macro_rules! has {
        ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
    }

    pub fn has_fma() -> bool {
        has!("fma")
    }

    pub fn isa() -> Isa {
        if !has!("avx2", "fma", "bmi1", "bmi2", "f16c", "lzcnt", "movbe") {
            Isa::Portable
        } else if has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
            Isa::Avx512
        } else {
            Isa::Avx2
        }
    }

    /// Whether `fma` is an instruction, and the flags. A `named` level uses nothing beyond that level.
    pub fn tuning(isa: Isa, named: bool) -> (bool, Vec<&'static str>) {
        let (fma, level) = match isa {
            _ if !named => (has_fma(), "-march=native"),
            Isa::Portable => (false, "-march=x86-64"),
            Isa::Avx2 => (true, "-march=x86-64-v3"),
            Isa::Avx512 => (true, "-march=x86-64-v4"),
        };
        // Tuned for an Intel processor, clang otherwise splits each 512-bit vector in two.
        let width = (isa == Isa::Avx512).then_some("-mprefer-vector-width=512");
        (fma, [level].into_iter().chain(width).collect())
    }

    /// The model and the feature bits: the name that a compiler gives to `native` may be an older processor's.
    #[allow(unused_unsafe, reason = "the intrinsic is safe only in newer versions of Rust")]
    pub fn identity() -> String {
        // SAFETY: every x86-64 processor has `cpuid`, and it answers for any leaf.
        let leaf = |leaf, sub| unsafe { __cpuid_count(leaf, sub) };
        let (basic, extended) = (leaf(1, 0), leaf(0x8000_0001, 0));
        let mut words = vec![basic.eax, basic.ecx, basic.edx, extended.ecx, extended.edx];
        if leaf(0, 0).eax >= 7 {
            let (first, second) = (leaf(7, 0), leaf(7, 1));
            words.extend([first.ebx, first.ecx, first.edx, second.eax, second.edx]);
        }
        format!("x86_64 {:?} {words:x?}", isa())
    }
}

/// Elsewhere, code is built for the architecture's baseline.
#[cfg(not(target_arch = "x86_64"))]
mod arch {
    use crate::target::Isa;

    pub fn has_fma() -> bool {
        cfg!(any(target_arch = "aarch64", target_arch = "powerpc64", target_arch = "riscv64", target_arch = "s390x"))
    }

    pub fn isa() -> Isa {
        Isa::Portable
    }

    pub fn tuning(_: Isa, _: bool) -> (bool, Vec<&'static str>) {
        (has_fma(), Vec::new())
    }

    pub fn identity() -> String {
        std::env::consts::ARCH.into()
    }
}
