use pykern::Fp;

use crate::harness::*;

#[test]
fn a_choice_between_floats_keeps_to_f32() {
    assert!(!launch("a[i] = max(b[i], 0.1)").run().first().contains("f64("));
}

#[test]
fn an_id_that_is_worked_out_is_recognised() {
    let passes = launch("a[group_id(0) * local_size(0) + local_id(0)] = 1").run();
    assert!(!passes.first().contains("group_id"), "{}", passes.first());
}

#[test]
fn a_gpu_gets_a_float_that_is_only_rounded_as_an_f32() {
    on_cuda("a[i] = s * b[i]").removes("narrow-rounded-floats", "s: f64");
}

#[test]
fn a_multiply_and_an_add_are_fused_only_when_asked() {
    let body = "a[i] += b[i] * b[i]";
    Launch { fp: Fp::Fused, ..launch(body) }.adds("fuse-multiply-adds", "fma(");
    launch(body).lacks("fma");
}

const HELPERS: &str = "\
def twice(v):
    return v + v

def swap(row, k):
    row[k] = 1
    return row[0], row[1]
";

#[test]
fn helpers_are_inlined_and_leave_no_scope() {
    let launch = Launch { helpers: HELPERS, ..launch("a[i] = twice(b[i])") };
    launch.removes("inline", "twice");
    launch.removes("flatten-scopes", "scope");
}

#[test]
fn an_atomic_gives_its_result_straight_to_its_variable() {
    let body = "t = i32(0)\nif b[i] > 0:\n    t = atomic_add(small, 0, 1)\nx[i] = t";
    launch(body).adds("coalesce-copies", "t: i32 = atomic_add");
}

#[test]
fn a_small_private_array_with_constant_indices_becomes_variables() {
    launch("t = private_array(2, f32)\nt[0] = b[i]\nt[-1] = 2\na[i] = t[0] * t[1]").removes("scalarise-arrays", "t[0]");
}

#[test]
fn a_value_that_nothing_reads_is_dropped() {
    launch("t = private_array(2, f32)\nt[0] = b[i]\na[i] = t[0]").removes("drop-unused", "t_1");
}

#[test]
fn a_branch_that_no_work_item_takes_is_dropped() {
    launch("if i >= len(a):\n    return\na[i] = 1").removes("fold-branches", "if ");
}

#[test]
fn an_exact_quotient_of_small_integers_is_a_plain_one() {
    launch("d[i] = i / n").removes("apply-ranges", "ratio(");
}

#[test]
fn integers_that_fit_have_32_bits() {
    launch("x[i] = i * 3 // 7").adds("narrow-integers", "i: i32");
    on_cuda("x[i] = i * 3 // 7").adds("narrow-integers", "i: i32");
}

#[test]
fn dividing_by_a_power_of_two_is_a_shift_or_a_mask() {
    launch("x[i] = x[i] // 8").adds("legalise", ">> 3");
    launch("x[i] = x[i] % 8").adds("legalise", "& 7");
}

#[test]
fn a_division_of_numbers_that_are_not_negative_is_cs_own() {
    on_cuda("x[i] = i // 7").lacks("floor_divide");
    on_cuda("x[i] = x[i] // 7").adds("legalise", "floor_divide");
}

#[test]
fn a_repeated_conversion_is_checked_once() {
    let passes = launch("t = b[i]\na[i] = small[int(t)] + small[int(t) + 1]").run();
    assert_eq!(passes.after("number-values").matches("i64(t)").count(), 1, "{}", passes.after("number-values"));
}

#[test]
fn a_value_that_is_only_passed_round_a_loop_is_read_at_its_source() {
    let body = "u = v = s\nfor k in range(n):\n    u, v = v, u\n    d[i] += u";
    launch(body).adds("number-values", "+ s)");
}

#[test]
fn a_loop_that_picks_among_variables_is_written_out() {
    let body = "t, u = b[i], a[i]\nfor v in (t, u, t * u, -t):\n    if v < 0:\n        continue\n    a[i] += v";
    launch(body).removes("unroll-picks", "range(");
}
