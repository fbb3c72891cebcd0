use pykern::Fp;
use pykern::unstable::compiler::Compiler;

use crate::harness::*;

#[test]
fn a_stencil_has_a_body_with_no_tests_for_its_interior() {
    let body = "if 0 < i < 1023 and 0 < j < 1023:\n    m[i, j] = p[i - 1, j] + p[i, j + 1]";
    launch(body).adds("version-interior", "interior([1, 1, 0])");
}

#[test]
fn lanes_run_along_the_axis_whose_accesses_are_closest() {
    assert!(launch("m[i, j] = p[i, j]").run().source.contains("along axis 1"));
    assert!(launch("m[j, i] = p[j, i]").run().source.contains("along axis 0"));
}

#[test]
fn a_serial_kernel_whose_order_cannot_show_gets_vectors() {
    let serial = |body| Launch { helpers: "@serial", ..launch(body) };
    serial("a[i] = math.sqrt(b[i])").adds("schedule", "load_f32");
    serial("a[i] = math.sqrt(a[i - 1])").lacks("load_f32");
}

const HISTOGRAM: &str = "atomic_add(small, x[i] & 255, 1)";

#[test]
fn each_thread_adds_into_its_own_copy_of_a_small_array() {
    launch(HISTOGRAM).adds("privatise-atomics", "local flat i32[4096]");
    launch(HISTOGRAM).adds("merge-private-copies", "closes_run");
    launch(&format!("x[i] = {HISTOGRAM}")).lacks("i32[4096]");
}

#[test]
fn opencl_on_a_cpu_coarsens_work_items_to_do_the_same() {
    let launch = launch(HISTOGRAM).on(opencl_on_a_cpu(Compiler::Other));
    launch.adds("privatise-atomics", "private flat i32[4096]");
    launch.adds("coarsen", "for column");
}

#[test]
fn opencl_on_a_cpu_has_no_guard_where_blocks_divide_the_launch() {
    let launch = |size| Launch { size, ..launch("a[i] = b[i]").on(opencl_on_a_cpu(Compiler::Other)) };
    launch(None).lacks("return");
    launch(Some(100_001)).adds("schedule", "return");
}

#[test]
fn the_commonest_math_is_our_own_and_the_rest_is_libmvecs() {
    launch("a[i] = math.exp(b[i])").adds("use-own-math", "exponential#");
    launch("a[i] = math.tanh(b[i])").adds("schedule", "libmvec_tanh_f32");
    launch("a[i] = math.tanh(s)").adds("call-libmvec", "one_tanh_f64");
    Launch { fp: Fp::Exact, ..launch("a[i] = math.tanh(b[i])") }.lacks("libmvec");
}

const ALONG_A_ROW: &str = "t = 0\nfor k in range(100):\n    t += int(x[i32(i) * 100 + i32(k)])\nd[i] = t";

#[test]
fn a_loop_along_a_row_is_left_to_the_c_compiler_with_64_bit_offsets() {
    let passes = Launch { size: Some(1024), ..launch(ALONG_A_ROW) }.run();
    assert!(passes.source.contains("loops that the C compiler can vectorise"), "{}", passes.source);
    passes.adds("widen-offsets", "x[(");
}

#[test]
fn scalar_work_items_run_in_step_through_a_loop_that_they_share() {
    let body = "t = f32(0)\nfor k in range(n):\n    t += m[i, k]\na[i] = t";
    let passes = Launch { size: Some(1024), ..launch(body) }.run();
    assert!(passes.source.contains("scalars, 8 at a time"), "{}", passes.source);
}

#[test]
fn a_large_private_array_leaves_the_stack() {
    let launch = launch("t = private_array(20000, f32)\nt[x[i]] = 1\na[i] = t[5]");
    let passes = launch.run();
    let [before, after] = passes.around("move-to-scratch");
    assert!(
        before.contains("    array t") && after.matches("    array t").count() < before.matches("    array t").count()
    );
}
