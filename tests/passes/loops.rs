//! Loops that are fitted to a launch's lengths, and rows that lanes would otherwise gather.

use pykern::Fp;

use crate::harness::*;

const SHORT_ROW: &str = "t = f32(0)\nfor k in range(points.shape[1]):\n    t += math.sqrt(points[i, k])\n";

#[test]
fn a_short_axis_is_a_constant_and_its_loop_is_written_out() {
    let launch = of_rows(&format!("{SHORT_ROW}a[i] = t"));
    launch.adds("fix-lengths", "range(0, 6, 1)");
    launch.removes("unroll-loops", "for k");
    launch.adds("flatten-arrays", "* 6)");
}

#[test]
fn a_brief_launch_gets_no_code_for_its_own_lengths() {
    let passes = Launch { size: Some(4), length: 4, ..launch("a[i] = b[i]") }.run();
    assert!(!passes.ran("fix-lengths") && launch("a[i] = b[i]").run().ran("fix-lengths"));
}

#[test]
fn a_private_array_becomes_variables_once_its_loops_are_written_out() {
    launch("t = private_array(4, f32)\nfor k in range(4):\n    t[k] = b[i] * k\na[i] = t[1] + t[3]").lacks("&t");
}

#[test]
fn a_row_that_is_read_again_and_again_is_packed() {
    let body =
        "t = f32(0)\nfor c in range(n):\n    for k in range(m.shape[1]):\n        t += m[i, k] * p[c, k]\na[i] = t";
    of_rows(body).adds("pack", "private f32[1024]");
    of_rows(body).adds("schedule", "transpose_in_f32_f32(");
}

#[test]
fn a_short_row_that_is_stored_whole_is_copied_back_in_tiles() {
    let body = "for k in range(6):\n    points[i, 5 - k] = math.sqrt(b[i] + k)";
    of_rows(body).adds("schedule", "transpose_out_f32_f32(");
    of_rows(&body.replace(":\n    ", ":\n    if b[k] > 0: ")).lacks("transpose_out");
}

#[test]
fn what_rows_share_is_packed_once_for_a_tile() {
    for operand in ["q[k, j]", "q[j, k]"] {
        let source =
            launch(&format!("t = f32(0)\nfor k in range(n):\n    t += p[i, k] * {operand}\nm[i, j] = t")).run().source;
        assert!(source.contains("Packing:") && source.contains("in blocks of 192 rows"), "{source}");
    }
}

#[test]
fn a_transposition_moves_tiles() {
    launch("m[i, j] = p[j, i]").adds("schedule", "transpose_in_f32_f32(");
}

const SUM: &str = "t = f32(0)\nfor k in range(n):\n    t += m[i, k]\n";

#[test]
fn a_sum_along_a_row_keeps_its_order_in_strips_unless_it_may_be_reordered() {
    let body = format!("{SUM}a[i] = t");
    of_rows(&body).adds("schedule", "transpose_in_f32_f32(");
    let fast = Launch { fp: Fp::Fast, ..of_rows(&body) };
    fast.lacks("transpose_in");
    fast.adds("schedule", "load_f32(&m[");
}

#[test]
fn a_row_that_is_walked_twice_prefetches_the_next_gangs() {
    of_rows(&format!("{SUM}for k in range(n):\n    t *= m[i, k]\na[i] = t")).adds("schedule", "prefetch(&m");
    of_rows(&format!("{SUM}a[i] = t")).lacks("prefetch");
}

#[test]
fn a_loop_that_carries_nothing_has_vectors_along_it() {
    for before in ["t = f32(s)\n", SUM] {
        of_rows(&format!("{before}for k in range(n):\n    p[i, k] = m[i, k] / t")).adds("schedule", "store_f32(&p[");
    }
}

#[test]
fn a_recurrence_along_a_row_is_carried_in_a_variable() {
    let launch = of_rows("for k in range(1, n):\n    p[i, k] = p[i, k - 1] * 0.5 + m[i, k]");
    launch.adds("carry-stores", "previous");
    launch.adds("schedule", "transpose_out_f32_f32(");
}

#[test]
fn an_element_that_is_read_twice_is_loaded_once() {
    let passes = launch("if b[x[i] & 255] > 0:\n    a[i] = x[i]").run();
    assert_eq!(passes.after("reuse-loads").matches("x[").count(), 1);
}

#[test]
fn a_row_that_data_picks_is_checked_before_the_loop() {
    let launch = of_rows("for k in range(n):\n    p[i, k] = m[x[i], k]");
    launch.adds("hoist-invariants", "element");
    launch.adds("version-loops", "fallback");
    launch.adds("schedule", "load_f32(&m[");
}

#[test]
fn neighbours_that_each_lane_would_gather_are_loaded_as_a_tile() {
    let body = "k = x[i] & 1023\na[i] = math.exp(points[k, 0] + points[k, 1] * points[k, 2])";
    launch(body).adds("schedule", "transpose_in_f32_f32(");
}

const INSERTION: &str = "\
t = private_array(9, f32)
for k in range(9):
    v, at = b[i] * f32(k), k
    while at > 0 and t[at - 1] > v:
        t[at] = t[at - 1]
        at -= 1
    t[at] = v
a[i] = t[4]";

#[test]
fn an_insertion_sort_neither_gathers_nor_scatters() {
    let passes = launch(INSERTION).run();
    assert!(
        passes.source.contains("Form: vectors")
            && !passes.last().contains("gather")
            && !passes.last().contains("scatter")
    );
}

#[test]
fn the_last_lanes_in_a_loop_finish_it_as_scalars() {
    launch("v = b[i]\nwhile v > 1:\n    v = math.sqrt(v) * 0.9\na[i] = v").adds("schedule", "count_lanes(");
}

#[test]
fn the_last_gang_of_a_row_overlaps_where_a_work_item_may_run_twice() {
    launch("a[i] = math.sqrt(b[i])").adds("schedule", "start");
    launch("a[i] = math.sqrt(a[i])").lacks("start");
}

#[test]
fn neighbouring_stores_are_interleaved_in_registers() {
    let body = "for k in range(3):\n    pixels[i, j, k] = u8(math.sqrt(m[i, j] + k))";
    launch(body).adds("schedule", "interleave_3_u8(");
}

#[test]
fn what_both_sides_of_a_branch_load_is_loaded_in_strips() {
    let sides = "    if b[k] > 0:\n        t += math.sqrt(m[i, k])\n    else:\n        t *= m[i, k]\n";
    of_rows(&format!("t = f32(0)\nfor k in range(m.shape[1]):\n{sides}a[i] = t")).adds("schedule", "transpose_in_");
}

#[test]
fn an_ordered_sum_is_split_from_the_rest_of_a_long_loop() {
    let body = "t = f32(0)\nfor k in range(m.shape[1]):\n    m[i, k] = p[i, k] + q[i, k]\n    t += p[i, k]\na[i] = t";
    of_rows(body).adds("schedule", "store_f32(&m[");
    of_rows(body).lacks("transpose_out");
}
