"""The functions of `numba.cuda.fp16`. Each rounds once."""

import operator

import numpy as np
from pykern import f16, f32, f64

hadd, hsub, hmul, hdiv, hneg, habs = operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, abs
heq, hne, hlt, hle, hgt, hge = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
hmin, hmax, hsin, hcos, hsqrt, hrcp = np.fmin, np.fmax, np.sin, np.cos, np.sqrt, np.reciprocal
hlog, hlog2, hlog10, hexp, hexp2 = np.log, np.log2, np.log10, np.exp, np.exp2
hceil, hfloor, htrunc, hrint = np.ceil, np.floor, np.trunc, np.rint


def hfma(a, b, c):
    return f16(f64(a) * b + c)


def hexp10(x):
    return f16(10 ** f32(x))


def hrsqrt(x):
    return f16(1 / np.sqrt(f32(x)))
