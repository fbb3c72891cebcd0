"""Copies and fills as kernels, which follow any strides and which a graph can fuse with their neighbours."""

from pykern import global_id, kernel


def own_index(array):
    """This work-item's element of an array of eight dimensions, in a launch along one axis."""
    rest, h = divmod(global_id(0), array.shape[7])
    rest, g = divmod(rest, array.shape[6])
    rest, f = divmod(rest, array.shape[5])
    rest, e = divmod(rest, array.shape[4])
    rest, d = divmod(rest, array.shape[3])
    rest, c = divmod(rest, array.shape[2])
    a, b = divmod(rest, array.shape[1])
    return a, b, c, d, e, f, g, h


@kernel
def copy_1d(to, source):
    i = global_id(0)
    to[i] = source[i]


@kernel
def copy_2d(to, source):
    i, j = global_id(0), global_id(1)
    to[i, j] = source[i, j]


@kernel
def copy_3d(to, source):
    i, j, k = global_id(0), global_id(1), global_id(2)
    to[i, j, k] = source[i, j, k]


@kernel
def copy_8d(to, source):
    index = own_index(to)
    to[index] = source[index]


@kernel
def fill_1d(to, value):
    to[global_id(0)] = value


@kernel
def fill_2d(to, value):
    to[global_id(0), global_id(1)] = value


@kernel
def fill_3d(to, value):
    to[global_id(0), global_id(1), global_id(2)] = value


@kernel
def fill_8d(to, value):
    to[own_index(to)] = value
