use pykern::unstable::compiler::Isa;

use crate::harness::*;

#[test]
fn neighbouring_work_items_load_and_store_whole_vectors() {
    for isa in [Isa::Portable, Isa::Avx2, Isa::Avx512] {
        let passes = launch("a[i] = math.sqrt(b[i])").on(c(isa)).run();
        ["load_f32(&b[", "vector_sqrt_f32(", "store_f32(&a["].iter().for_each(|text| passes.adds("schedule", text));
    }
}

#[test]
fn a_channel_is_picked_from_whole_vectors() {
    let launch = launch("m[i, j] = math.sqrt(f32(pixels[i, j, 1]))");
    launch.adds("schedule", "load_every_3_u8(");
}

const PRODUCT: &str = "t = f32(0)\nfor k in range(n):\n    t += p[i, k] * q[k, j]\nm[i, j] = t";

#[test]
fn a_loop_down_a_column_prefetches_later_rows() {
    of_rows("t = f32(0)\nfor k in range(n):\n    t += q[k, i]\na[i] = t").adds("schedule", "prefetch(&q[");
}

#[test]
fn lanes_that_stop_at_different_rows_prefetch_for_later_gangs() {
    let body = "t = f32(0)\nfor k in range(x[i] & 63):\n    t += math.sqrt(m[k, i])\na[i] = t";
    of_rows(body).adds("schedule", "prefetch(&m[");
}

#[test]
fn rows_that_share_a_loop_run_in_step() {
    assert!(launch(PRODUCT).run().source.contains("Rows: 6 rows"));
    assert!(
        launch(&PRODUCT.replace("range(n)", "range(40)").replace("q[k, j]", "b[k + j]"))
            .run()
            .source
            .contains("Rows: 4")
    );
}

#[test]
fn a_short_loop_has_several_vectors_in_flight() {
    let passes = launch("t = b[i]\nfor k in range(n):\n    t = t * t + 1\na[i] = t").run();
    assert!(passes.source.contains("vectors of 8 lanes, so each core runs 32 work-items"), "{}", passes.source);
}

#[test]
fn gathers_of_neighbouring_elements_are_joined() {
    let body = "k = x[i] & 1023\na[i] = math.exp(b[k] + b[k + 1])";
    launch(body).adds("schedule", "low_pairs_i32_f32(");
    launch(&format!("if a[i] > 0:\n    {}", body.replace('\n', "\n    "))).adds("schedule", "low_pairs_i32_f32(");
}

#[test]
fn a_clamped_index_is_taken_to_be_consecutive() {
    launch("a[i] = math.exp(b[min(i + n, len(b) - 1)])").adds("schedule", "gather_near_");
}

#[test]
fn a_huge_output_is_stored_past_the_caches() {
    let body = "a[i] = math.sqrt(b[i])";
    Launch { length: 1 << 24, ..launch(body) }.adds("schedule", "stream_f32(&a[");
    launch(body).lacks("stream_");
}

#[test]
fn choices_and_counts_are_single_instructions() {
    launch("a[i] = math.sqrt(min(a[i], b[i]))").adds("schedule", "lesser_f32(");
    launch("a[i] = math.sqrt(f32(abs(x[i])))").adds("schedule", "absolute_i32(");
    launch("k, v = i32(0), b[i]\nwhile v > 1:\n    v /= 2\n    k += 1\nx[i] = k").adds("schedule", "count_i32(");
}

#[test]
fn a_likely_branch_in_a_loop_has_a_copy_for_when_every_lane_takes_it() {
    let launch = |test: &str, term: &str| {
        launch(&format!(
            "t = f32(0)\nfor k in range(n):\n    r = b[i] - b[k]\n    if {test}:\n        t += {term}\na[i] = t"
        ))
    };
    for test in ["i != k", "r >= 1e-14", "abs(r) > f32(s)", "0.01 < r", "not r < 1e-6"] {
        launch(test, "1 / math.sqrt(r)").adds("schedule", "all(");
    }
    launch("r < 2.5", "1 / r").lacks("all(");
    launch("r > 1e-14", "r").lacks("all(");
}

#[test]
fn a_private_array_has_the_lanes_elements_side_by_side() {
    let body = "t = private_array(8, f32)\nfor k in range(8):\n    t[k] = math.sqrt(b[i] + k)\na[i] = t[n & 7]";
    launch(body).adds("schedule", "store_f32(&t");
}

#[test]
fn lanes_that_may_meet_faults_out_of_order_have_a_scalar_body_to_find_the_first() {
    launch("a[i] = math.exp(b[x[i]] + b[x[i] + 5])").adds("schedule", "in_order()");
}

#[test]
fn a_few_64_bit_values_leave_the_lanes_full() {
    let body = "t = b[i]\nfor k in range(n):\n    t = t * t + 1\nd[i] = t";
    assert!(launch(body).run().source.contains("vectors of 8 lanes"));
    assert!(launch(&body.replace("b[i]", "d[i]")).run().source.contains("vectors of 4 lanes"));
}

#[test]
fn a_wide_product_that_is_cut_to_a_word_stays_in_32_bits() {
    let launch = launch("x[i] = u32(u64(u32(x[i])) * 0x9E3779B1 >> 32) + u32(u64(u32(x[i])) * 77 + 5)");
    launch.adds("schedule", "multiply_high_u32(");
    assert!(launch.run().source.contains("vectors of 8 lanes"));
}

#[test]
fn a_vector_is_added_to_a_threads_own_copy_as_one_row() {
    let body = "t = math.exp(b[i])\npoints[x[i], :4] += t * np.array((t, 1, 2, t * t), f32)";
    launch(body).adds("schedule", "add_to_rows_4_f32(");
}

#[test]
fn an_accumulator_is_copied_for_each_thread_though_no_atomic_is_left() {
    for body in ["m[x[i], j] += p[i, j]", "points[x[i], :4] += math.exp(b[i])"] {
        let passes = launch(body).run();
        assert!(!passes.last().contains("atomic_add") && passes.accumulators == 1, "{}", passes.last());
    }
}
