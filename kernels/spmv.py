"""y = A @ x for a sparse matrix in compressed rows. No index is negative, which a flag tells the compiler.

pykern compile kernels/spmv.py --trust-integers
"""

from pykern import Array, f64, global_id, i32, kernel


@kernel
def spmv(y: Array[f64], row_starts: Array[i32], columns: Array[i32], values: Array[f64], x: Array[f64]):
    row = global_id(0)
    total = 0.0
    for k in range(row_starts[row], row_starts[row + 1]):
        total += values[k] * x[columns[k]]
    y[row] = total
