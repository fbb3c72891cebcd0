//! Each workaround is made for the compiler that has the bug, and for no other.

use pykern::Fp;
use pykern::unstable::compiler::{Compiler, Machine, Target};

use crate::harness::*;

#[test]
fn gcc_cannot_change_how_floats_round() {
    let cases = [
        ("d[0] = s * s + 1", "fence-products", "rounded("),
        ("d[0] = f32(s)", "fence-narrowing", "narrow_f32("),
        ("d[0] = int(s)", "fence-truncations", "opaque_i64("),
    ];
    for (body, pass, fence) in cases {
        launch(body).adds(pass, fence);
        Launch { fp: Fp::Fast, ..launch(body) }.lacks(fence);
        on_cuda(body).lacks(fence);
    }
}

#[test]
fn nvrtc_cannot_see_that_a_widened_integer_may_have_wrapped() {
    let body = "d[i] = i64(-x[i]) * 3";
    on_cuda(body).adds("fence-widening", "widen_i64(");
    launch(body).on(Target::opencl(Machine::Gpu, Compiler::Other, true)).lacks("widen_");
}

#[test]
fn only_pocl_gets_pocls_workarounds() {
    let cases = [
        (
            "for k in range(n):\n    if s > k:\n        break\n    local_barrier()\n    a[i] += 1",
            "converge-barriers",
            "stage:",
        ),
        ("if s > 0:\n    a[i] = 1\n    local_barrier()\n    b[i] = 1", "converge-barriers", "taken"),
        ("while a[i] > 1:\n    a[i] /= 2\nlocal_barrier()", "give-loops-exits", "never()"),
        ("a[i] = np.rint(b[i])", "use-own-rint", "nearest_whole"),
    ];
    for (body, pass, text) in cases {
        launch(body).on(opencl_on_a_cpu(Compiler::Pocl { major: 3 })).adds(pass, text);
        launch(body).on(opencl_on_a_cpu(Compiler::Other)).lacks(text);
    }
}

#[test]
fn a_gpu_that_misrounds_division_does_it_in_f64() {
    let body = "a[i] = math.sqrt(b[i]) / a[i]";
    let mut target = Target::opencl(Machine::Gpu, Compiler::Other, true);
    launch(body).on(target).lacks("f64(");
    target.quirks.misrounds_division = true;
    launch(body).on(target).adds("widen-divisions", "sqrt(f64(");
    Launch { fp: Fp::Fast, ..launch(body).on(target) }.lacks("f64(");
}
