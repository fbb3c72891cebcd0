use pykern::Checks;

use crate::harness::*;

#[test]
fn an_index_that_the_sizes_prove_has_no_check() {
    launch("a[i] = b[i]").removes("apply-ranges", "index@");
    launch("a[i] = b[i + 1]").adds("place-checks", "fault@");
}

#[test]
fn checks_are_dropped_when_they_are_off() {
    Launch { checks: Checks::Off, ..launch("a[i] = b[x[i]]") }.removes("drop-checks", "index@");
}

#[test]
fn checks_on_integers_and_variables_are_proven_away() {
    let proven = [
        "x[i] += i * n + 7",
        "s = 0\nfor k in range(n): s += int(x[k]) * k\na[i] = s",
        "s, v = 0, a[i]\nwhile v > 1: v /= 2; s += 1\na[i] = s",
        "h = i\nfor k in range(n): h = h * 31 + k\nx[i] = h % 1024",
        "for k in range(n): last = a[k]\na[i] = last",
    ];
    proven.into_iter().for_each(|body| on_cuda(body).lacks("fault"));
    on_cuda("h = i\nfor k in range(n): h = h * 31 + k\nx[i] = h % 1023").adds("place-overflow-tests", "fault@");
}

#[test]
fn only_an_element_that_may_be_shared_is_updated_atomically() {
    let own = [
        "a[i] += 1; a[i] *= 2",
        "a[-1 - i] += 1",
        "a[3 * i] += 1; a[3 * i + 2] += 1",
        "a[i] += 1; a[i + 4096] += 1",
        "a[i * n + j] += 1; m[i, j] -= 1",
        "m[i // n, i % n] += 1",
        "r = i // n\nm[r, i - r * n] += 1",
        "m[i, x[i]] += 1; a[i * 8 + x[i] % 8] += 1",
        "for k in range(n): m[i, k] += 1; a[k * 4096 + i] += 1",
        "for k in range(i, len(a), global_size(0)): a[k] += 1",
        "while i < len(a): a[i] += 1; i += global_size(0)",
        "for k in range(i * n, min(i * n + n, len(a))): a[k] += 1",
        "for k in range(i * n // 7, (i + 1) * n // 7): a[k] += 1",
        "for k in range(x[i], x[i + 1]): a[k] += 1",
        "if i == 0: a[0] += 1",
        "m[group_id(0) * 16 + local_id(0), j] += 1",
        "a[x[i]] = a[x[i]] + 1",
    ];
    let shared = [
        "a[0] += 1",
        "a[x[i]] += 1",
        "a[i // 2] += 1",
        "a[i % n] += 1",
        "a[i + j] += 1",
        "a[i * 1023 + j] += 1",
        "a[i] += j",
        "a[i] += 1; a[i + 1] += 1",
        "a[i] += 1; atomic_add(a, 0, 1)",
        "m[local_id(0), j] += 1",
        "for k in range(n): a[k] += i",
        "for k in range(i, i + 2): a[k] += 1",
        "for k in range((i + 1) // 8, (i + 1) // 2): a[k] += 1",
        "for k in range(i * 5 // 3, (i + 1) * 5 // 3): a[k] += 1\nfor k in range(i * 5 // 7, (i + 1) * 5 // 7): a[k] += 1",
        "for k in range(i * 5 // 3, (i + 1) * 5 // 3): a[k] += 1; a[k + 1] += 1",
        "for k in range(i * 10 // 3, (i + 1) * 10 // 3): a[k - 3 * i] += 1",
        "at = 4 * i + (x[i] & 3)\nfor k in range(at // 3, (at + 4) // 3): a[k] += 1",
        "for k in range(max(x[i] - 2, 0), min(x[i] + 3, n)): a[k] += 1",
        "if x[i] > 0: i = 0\na[i] += 1",
    ];
    for (bodies, is_atomic) in [(&own[..], false), (&shared, true)] {
        for body in bodies {
            // The launch is shorter than `a`, so that there is room for the elements of each work-item.
            let passes = Launch { size: Some(4096), ..on_cuda(body) }.run();
            let [before, after] = passes.around("protect-shared-updates").map(|text| text.matches("atomic_").count());
            assert_eq!(after > before, is_atomic, "{body}");
        }
    }
}

const ROW_SUM: &str = "t = f32(0)\nfor k in range(x[i], x[i] + 100):\n    t += b[k]\na[i] = t";

#[test]
fn checks_on_a_counter_are_made_before_its_loop() {
    launch(ROW_SUM).adds("version-loops", "(t + b[k.");
}

#[test]
fn a_gpu_defers_the_checks_of_a_loop_that_only_reads() {
    let body = ROW_SUM.replace("b[k]", "b[x[k]]");
    on_cuda(&body).adds("version-loops", "greatest");
    launch(&body).lacks("greatest");
}

#[test]
fn counting_from_the_end_is_marked_as_rare() {
    launch("a[i] = b[x[i]]").adds("mark-rare-branches", "rarely(");
}

#[test]
fn only_a_long_loop_polls_and_a_counted_one_between_strips() {
    launch("for k in range(8):\n    a[i] += b[k]").lacks("cancelled");
    launch("while a[i] > 1:\n    a[i] /= 2").adds("add-polls", "cancelled()");
    launch("for k in range(len(b)):\n    a[i] += b[k]").adds("add-polls", "strip_end");
}

#[test]
fn the_sanitiser_watches_only_what_can_race() {
    let passes = Launch { checks: Checks::Full, ..launch("a[i] = b[i]") }.run();
    passes.adds("watch-accesses", "watch_access(&a[");
    assert!(!passes.last().contains("watch_access(&b["));
}

#[test]
fn comparisons_of_floats_prove_the_integers_that_are_made_of_them() {
    let checks = |body: &str| launch(body).run().after("place-checks").matches("fault").count();
    assert_eq!(checks("v = b[i]\nif 0 <= v < len(small) - 1:\n    a[i] = small[int(v) + 1]"), 0);
    assert_eq!(checks("a[i] = small[int(i * 255 / len(a))]"), 0);
    assert_eq!(checks("v = d[i]\nif -1 < v <= 1:\n    a[i] = small[math.floor(v * 100 + 100)]"), 0);
    // NaN passes a clamp, and fails every comparison.
    assert_eq!(checks("a[i] = small[int(min(max(b[i], 0), 255))]"), 1);
    assert_eq!(checks("v = b[i]\nif v < 0 or v >= 256:\n    return\na[i] = small[int(v)]"), 1);
    assert_eq!(checks("v = b[i]\nif 0 <= v <= len(small):\n    a[i] = small[int(v)]"), 1);
}

#[test]
fn an_index_that_is_used_twice_is_checked_once() {
    let passes = launch("k = x[i]\na[i] = m[k, 0] + m[k, 1]").run();
    assert_eq!(passes.after("place-checks").matches("fault").count(), 1);
}
