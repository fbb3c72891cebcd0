//! The passes that settle what the front end meant, before a program is checked or cut up.

use super::{Dump, Pass, each_function, on_program, run, verify_after};
use crate::analysis::low_bits;
use crate::front::Lowered;
use crate::passes::simplify::{float_choices, precision};

struct Settling {
    single: bool,
}

const SETTLE: &[Pass<Settling>] = &[
    on_program("narrow-float-choices", |_, program| float_choices::narrow_choices(program)),
    on_program("exempt-low-bits", |_, program| _ = low_bits::exempt(program)),
    each_function("to-single-precision", precision::to_single).when(|job| job.single),
];

/// With `single`, every 64-bit float becomes an `f32`.
pub fn settle(lowered: &mut Lowered, single: bool) {
    verify_after("front-end", &lowered.program);
    run(SETTLE, &mut Settling { single }, &mut lowered.program, &mut Dump::off());
    if single {
        lowered.sites.iter_mut().for_each(precision::report_single);
    }
}
