"""The kernel that times atomic additions of floats."""

from pykern import Array, atomic_add, f32, global_id, i32, kernel


@kernel
def scatter_add(sums: Array[f32], places: Array[i32], values: Array[f32]) -> None:
    i = global_id(0)
    atomic_add(sums, places[i], values[i])
