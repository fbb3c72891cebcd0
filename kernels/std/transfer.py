"""Copies and fills as kernels, which follow any strides and which a graph can fuse with their neighbours."""

from pykern import global_id, kernel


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
def fill_1d(to, value):
    to[global_id(0)] = value


@kernel
def fill_2d(to, value):
    to[global_id(0), global_id(1)] = value


@kernel
def fill_3d(to, value):
    to[global_id(0), global_id(1), global_id(2)] = value
