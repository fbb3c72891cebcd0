//! The one table of other compilers' bugs. Each is worked round only for the compiler that has it.

/// What builds the generated source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// Whatever `CC` names, which may be gcc.
    C,
    Nvrtc,
    /// On a CPU.
    Pocl {
        major: u32,
    },
    Oclgrind,
    /// One with no bug that we know of.
    Other,
}

/// Each says where its workaround is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quirks {
    /// Its vectoriser fuses a multiply and an add, whatever `-ffp-contract` says. See `passes/quirks/gcc.rs`.
    pub fuses_products: bool,
    /// It drops a conversion to `f32` if one back to `f64` follows. See there too.
    pub cancels_narrowing: bool,
    /// It makes one rounding of a conversion to an integer and back, which keeps the sign of a zero. See there too.
    pub merges_truncations: bool,
    /// It widens an `i32` as if it could not have wrapped. See `passes/quirks/nvrtc.rs`.
    pub widens_wrapped_integers: bool,
    /// It gets wrong, or takes very long over, barriers that a path can miss. See `passes/quirks/pocl`.
    pub miscompiles_conditional_barriers: bool,
    /// It hangs on an endless loop between barriers, though no work-item enters it. See there too.
    pub hangs_on_endless_loops: bool,
    /// It crashes on `rint` of a large number that its optimiser knows. `kernels/std` has one that avoids that.
    pub crashes_on_large_rint: bool,
    /// Its `mem_fence` orders nothing, so `templates/launched_gpu.tera` makes a fence of assembly.
    pub has_empty_fence: bool,
    /// It may repeat a load after a barrier, though the memory has changed. The OpenCL driver makes memory `volatile`.
    pub reloads_past_barriers: bool,
    /// The device has `f64`, and does not promise to round `f32` division correctly. See `passes/quirks/division.rs`.
    pub misrounds_division: bool,
    /// It misreads some of what its own optimiser writes, so the OpenCL driver turns that off.
    pub misreads_optimised_code: bool,
}

impl Quirks {
    pub fn of(compiler: Compiler) -> Quirks {
        let none = Quirks::default();
        match compiler {
            Compiler::C => Quirks { fuses_products: true, cancels_narrowing: true, merges_truncations: true, ..none },
            Compiler::Nvrtc => Quirks { widens_wrapped_integers: true, ..none },
            Compiler::Pocl { major } => Quirks {
                miscompiles_conditional_barriers: true,
                hangs_on_endless_loops: true,
                crashes_on_large_rint: true,
                has_empty_fence: true,
                reloads_past_barriers: major >= 7,
                ..none
            },
            // It has no bug with barriers. It gets PoCL's form of them so that its race detector checks that form.
            Compiler::Oclgrind => {
                Quirks { misreads_optimised_code: true, miscompiles_conditional_barriers: true, ..none }
            }
            Compiler::Other => none,
        }
    }
}
