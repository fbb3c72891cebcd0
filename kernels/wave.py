"""A leapfrog step of the wave equation on a flat grid of ny rows and nx columns. It is written in compyle's spelling.

pykern run kernels/wave.py before=zeros:65536 u=random:65536 nx=256 ny=256 courant2=0.25
"""

from pykern import GID_0, LDIM_0, LID_0, annotate, declare


@annotate(gdoublep="before, u", int="nx, ny", courant2="double")
def wave(before, u, nx, ny, courant2):
    """Overwrites the previous step with the next."""
    at, i, j = declare("int", 3)
    assert nx > 0
    at = GID_0 * LDIM_0 + LID_0
    i = at // nx
    j = at % nx
    if i > 0 and i < ny - 1 and j > 0 and j < nx - 1:
        laplacian = u[(i - 1) * nx + j] + u[(i + 1) * nx + j] + u[i * nx + j - 1] + u[i * nx + j + 1] - 4 * u[at]
        before[at] = 2 * u[at] - before[at] + courant2 * laplacian
