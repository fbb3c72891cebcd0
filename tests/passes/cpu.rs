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
    assert!(launch("m[i, j] = p[i, j]").run().source.contains("the id of axis 1"));
    assert!(launch("m[j, i] = p[j, i]").run().source.contains("the id of axis 0"));
}

#[test]
fn a_serial_kernel_whose_order_cannot_show_gets_vectors() {
    let serial = |body| Launch { helpers: "@serial", ..launch(body) };
    serial("a[i] = math.sqrt(b[i])").adds("schedule", "load_f32");
    serial("a[i] = math.sqrt(a[i - 1])").lacks("load_f32");
}

const HISTOGRAM: &str = "atomic_add(small, x[i] & 255, 1)";

#[test]
fn each_thread_accumulates_into_its_own_copy_with_no_atomics() {
    for body in [HISTOGRAM, "atomic_max(a, x[i], b[i])", "m[x[i], 3] += b[i]"] {
        let source = launch(body).run().source;
        assert!(source.contains("_serial_") && !source.contains("__atomic_fetch"), "{source}");
    }
    for body in [format!("x[i] = {HISTOGRAM}"), format!("{HISTOGRAM}\natomic_min(small, 0, x[i])")] {
        assert!(!launch(&body).run().source.contains("_serial_"));
    }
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

#[test]
fn a_loop_along_a_row_of_bytes_is_left_to_the_c_compiler_with_64_bit_offsets() {
    let passes = of_rows("t = i32(0)\nfor k in range(1000):\n    t += bytes[i32(i) * 1000 + i32(k)]\nx[i] = t").run();
    assert!(passes.source.contains("loops that the C compiler can vectorise"), "{}", passes.source);
    passes.adds("widen-offsets", "bytes[(");
}

#[test]
fn scalar_work_items_run_in_step_through_a_loop_that_they_share() {
    let passes = of_rows("t = f32(0)\nfor k in range(500):\n    t += m[i, 2 * k]\na[i] = t").run();
    assert!(passes.source.contains("runs 8 work-items at a time"), "{}", passes.source);
}

#[test]
fn a_very_large_kernel_is_cut_into_parts() {
    launch(&"for k in range(n):\n    a[i] = a[i] * b[k] + 1\n".repeat(600)).adds("partition", "part#");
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
