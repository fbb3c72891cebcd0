//! The processor that generated C runs on.

/// The host processor, as far as generated code depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub isa: Isa,
    pub vector_math: VectorMath,
    /// So many that atomics on all of them beat plain additions on a few.
    pub has_many_threads: bool,
    /// Overrides the cost model.
    pub form: Option<Form>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    /// 128-bit vectors with no instruction named: SSE2, NEON and the rest.
    Portable,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
}

impl Isa {
    pub fn vector_bits(self) -> usize {
        match self {
            Isa::Portable => 128,
            Isa::Avx2 => 256,
            Isa::Avx512 => 512,
        }
    }
}

/// Which of glibc's libmvec functions can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum VectorMath {
    None,
    /// `sin`, `cos`, `exp`, `log` and `pow`, from glibc 2.22.
    Basic,
    /// Most others too, from glibc 2.35.
    Full,
}

/// How work-items run on the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Scalar,
    Vector,
}
