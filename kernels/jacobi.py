"""One Jacobi sweep for Poisson's equation in three dimensions.

pykern run kernels/jacobi.py after=zeros:128,128,128 u=random:128,128,128 source=ones:128,128,128 h2=0.01
"""

from pykern import Array3D, f32, global_id, kernel


@kernel
def jacobi(after: Array3D[f32], u: Array3D[f32], source: Array3D[f32], h2: f32):
    i, j, k = global_id(0), global_id(1), global_id(2)
    nx, ny, nz = u.shape
    if 0 < i < nx - 1 and 0 < j < ny - 1 and 0 < k < nz - 1:
        along_x = u[i - 1, j, k] + u[i + 1, j, k]
        along_y = u[i, j - 1, k] + u[i, j + 1, k]
        along_z = u[i, j, k - 1] + u[i, j, k + 1]
        after[i, j, k] = (along_x + along_y + along_z + h2 * source[i, j, k]) / 6
