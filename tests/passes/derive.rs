use std::sync::Arc;

use pykern::unstable::compiler::{Checked, Settings};

use crate::harness::*;

#[test]
fn a_fused_kernel_hands_an_element_on_in_a_variable() {
    let module =
        module("def copy(to: Array[f32], source: Array[f32]):\n    i = global_id(0)\n    to[i] = source[i] + 1");
    let copy = Arc::new(module.check("copy", &Settings::default()).unwrap());
    let fused = Checked::fuse(&[(copy.clone(), vec![0, 1]), (copy, vec![2, 0])]);
    let passes = on_cuda("").of(&fused);
    let text = passes.after("apply-ranges");
    assert!(text.contains("(element + 1.0)"), "{text}");
}

fn prange(body: &str) -> Vec<Passes> {
    let text = format!("def total(a: Array[f32]):\n    t = f32(0)\n    for k in prange(len(a)):\n{body}\n    return t");
    let function = module(&text).cpu_function("total", &Settings::default()).unwrap();
    function.loops.iter().map(|kernel| launch("").of(kernel)).collect()
}

#[test]
fn a_prange_is_a_kernel_whose_work_items_each_keep_a_part_of_a_sum() {
    let [passes] = &prange("        t += a[k]")[..] else { panic!("there is one loop") };
    assert!(passes.first().contains("t_shares[global_id(0)] = t"), "{}", passes.first());
}

#[test]
fn a_prange_that_may_end_early_stays_in_order() {
    assert!(prange("        if a[k] < 0:\n            break\n        t += a[k]").is_empty());
}

#[test]
fn each_copy_of_a_turn_that_may_continue_has_its_own_label() {
    let skips = "        if a[k] < 0:\n            if a[k] < -1:\n                continue\n            t += 1\n        t += a[k]";
    let [passes] = &prange(skips)[..] else { panic!("there is one loop") };
    let labels: Vec<_> = passes.first().lines().map(str::trim).filter(|line| line.starts_with("scope")).collect();
    assert!(labels.len() == 2 && labels[0] != labels[1], "{labels:?}");
}
