"""One generation of Conway's Game of Life on a torus.

pykern run kernels/life.py after=zeros:512,512 cells=ones:512,512
"""

from pykern import Array2D, global_id, kernel, u8


@kernel
def life(after: Array2D[u8], cells: Array2D[u8]):
    y, x = global_id(0), global_id(1)
    height, width = cells.shape
    neighbours = 0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            if dy != 0 or dx != 0:
                neighbours += int(cells[(y + dy) % height, (x + dx) % width])
    after[y, x] = neighbours == 3 or (neighbours == 2 and cells[y, x] != 0)
