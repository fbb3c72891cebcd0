//! The choices that a user makes about how a kernel is compiled.

/// A language that kernels are compiled to, and the devices that run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// C, built by the system's compiler and run on the CPU's threads and vector units.
    C,
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA C.
    Cuda,
}

/// How closely floating-point arithmetic follows NumPy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fp {
    /// `+ - * /` and `sqrt` give NumPy's bits, and other functions are the device's own.
    Exact,
    /// As `Exact`, but a CPU uses vector math functions, and each of its threads may sum atomic additions privately.
    #[default]
    Precise,
    /// As `Precise`, but a multiply and an add in one statement may round once.
    Fused,
    /// May reassociate and approximate.
    Fast,
}

/// What is checked while a kernel runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Checks {
    /// Indices, integer divisors, `range` steps, integer exponents, `assert`, unassigned variables, and Python `int`s
    /// that do not fit.
    #[default]
    Bounds,
    /// Those, and data races, reads of unwritten local memory, signed overflow, and any conversion that does not fit.
    /// It runs on the C back end, on one thread.
    Full,
    /// Nothing. Only an `unsafe` launch accepts this.
    Off,
}

impl Fp {
    /// Every mode.
    pub fn all() -> impl Iterator<Item = Fp> {
        [Fp::Exact, Fp::Precise, Fp::Fused, Fp::Fast].into_iter()
    }

    /// Whether a multiply and an add of the user's may round once.
    pub(crate) const fn fuses(self) -> bool {
        matches!(self, Fp::Fused | Fp::Fast)
    }

    /// As the decorator and the command spell it.
    pub const fn name(self) -> &'static str {
        ["exact", "precise", "fused", "fast"][self as usize]
    }
}

impl Checks {
    /// Every level.
    pub fn all() -> impl Iterator<Item = Checks> {
        [Checks::Bounds, Checks::Full, Checks::Off].into_iter()
    }

    /// As the decorator and the command spell it.
    pub const fn name(self) -> &'static str {
        ["bounds", "full", "off"][self as usize]
    }
}
