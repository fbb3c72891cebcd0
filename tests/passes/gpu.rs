use crate::harness::*;

#[test]
fn ids_come_from_the_hardware_with_the_contiguous_axis_along_x() {
    let passes = on_cuda("m[i, j] = p[i, j]").run();
    passes.adds("schedule", "hardware_local_id(0)");
    let along_x = passes.last().lines().find(|line| line.contains("hardware_local_id(0)")).unwrap();
    assert!(along_x.contains("global_id_1"), "{along_x}");
}

#[test]
fn a_last_stride_of_one_is_a_constant() {
    on_cuda("m[i, j] = p[i, j]").lacks("stride_1");
    on_cuda("m[i, j] = p[i, j]").adds("flatten-arrays", "m_stride_0");
}

#[test]
fn the_hardware_converts_halves() {
    on_cuda("halves[i] += 1").adds("legalise", "half_value(");
    launch("halves[i] += 1").adds("legalise", "half_to_float#");
}

#[test]
fn writes_are_fenced_only_where_arrays_of_different_types_overlap() {
    Launch { aliases_across_types: true, ..on_cuda("a[i] = x[i]") }.adds("fence-aliased-writes", "fence()");
    on_cuda("a[i] = x[i]").lacks("fence()");
}

#[test]
fn a_kernel_that_cannot_fault_does_not_poll() {
    on_cuda("while a[i] > 1:\n    a[i] /= 2").lacks("cancelled");
    on_cuda("while a[i] > 1:\n    a[i] /= b[x[i]]").adds("add-polls", "cancelled(");
}
