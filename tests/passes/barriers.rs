use crate::harness::*;

fn across_a_barrier(value: &str) -> Launch {
    launch(&format!("v = {value}\nx[i] = 0\nlocal_barrier()\na[i] = v"))
}

#[test]
fn a_kernel_is_split_into_a_region_on_each_side_of_a_barrier() {
    assert_eq!(across_a_barrier("b[i]").run().after("split-at-barriers").matches("region:").count(), 2);
}

#[test]
fn a_loaded_value_waits_in_an_array_and_a_cheap_one_is_worked_out_again() {
    across_a_barrier("b[i]").adds("split-at-barriers", "v_of[");
    across_a_barrier("i * 2 + 1").lacks("v_of");
}

#[test]
fn a_uniform_value_is_worked_out_once_for_the_group() {
    let passes = across_a_barrier("n * group_id(0)").run();
    let text = passes.after("split-at-barriers");
    assert!(text.lines().any(|line| line.starts_with("    v: ")), "{text}");
}

#[test]
fn a_region_runs_only_for_the_work_items_that_have_work_in_it() {
    let passes = launch("local_barrier()\nif local_id(0) == 0:\n    x[group_id(0)] = 1").run();
    assert!(!passes.after("schedule").contains("range(0, 64,"), "{}", passes.after("schedule"));
}

#[test]
fn a_gpus_group_agrees_on_a_condition_that_steers_a_barrier() {
    on_cuda("if small[0] > 0:\n    local_barrier()\na[i] = 1").adds("isolate-faults", "broadcast(");
    on_cuda("if s > 0:\n    local_barrier()\na[i] = 1").lacks("broadcast(");
}

#[test]
fn a_work_item_that_has_failed_skips_regions_but_not_barriers() {
    on_cuda("a[i] = b[x[i]]\nlocal_barrier()\nb[i] = 1").adds("skip-regions", "not(stopped())");
}

#[test]
fn a_subgroup_on_its_own_path_waits_with_its_group_except_on_cuda() {
    let lines = "if local_id(0) < 32:\n    a[i] = subgroup_shuffle_xor(b[i], 1)";
    launch(lines).adds("predicate", "if active:");
    launch(lines).adds("lower-collectives", "board[");
    on_cuda(lines).lacks("board[");
}
