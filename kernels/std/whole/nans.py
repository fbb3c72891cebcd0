"""Reductions that leave out NaNs."""

import math

import native
import numpy as np


def nansum(a, axis=None, *, keepdims=False):
    return np.sum(in_place_of_nans(a, 0), axis, keepdims=keepdims)


def in_place_of_nans(a, value):
    terms = native.as_array(a)
    return np.where(terms == terms, terms, terms.dtype.type(value)) if can_be_nan(terms) else terms


def can_be_nan(a):
    return np.issubdtype(native.as_array(a).dtype, np.inexact)


def count(a, axis, keepdims):
    return np.count_nonzero(native.as_array(a) == native.as_array(a), axis, keepdims=keepdims)


def nanmean(a, axis=None, *, keepdims=False):
    if not can_be_nan(a):
        return np.mean(a, axis, keepdims=keepdims)
    total = nansum(a, axis, keepdims=keepdims)
    return (total / count(a, axis, keepdims)).astype(total.dtype)


def nanvar(a, axis=None, *, ddof=0, keepdims=False):
    if not can_be_nan(a):
        return np.var(a, axis, ddof=ddof, keepdims=keepdims)
    terms = native.as_array(a)
    squares = abs(terms - nanmean(terms, axis, keepdims=axis is not None)) ** 2
    total = np.sum(np.where(terms == terms, squares, 0), axis, keepdims=keepdims)
    freedom = count(terms, axis, keepdims) - ddof
    return np.where(freedom > 0, total / freedom, math.nan).astype(total.dtype)


def nanstd(a, axis=None, *, ddof=0, keepdims=False):
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def nanmin(a, axis=None, *, keepdims=False):
    return extreme(np.min, math.inf, a, axis, keepdims)


def nanmax(a, axis=None, *, keepdims=False):
    return extreme(np.max, -math.inf, a, axis, keepdims)


def extreme(function, worst, a, axis, keepdims):
    found = function(in_place_of_nans(a, worst), axis, keepdims=keepdims)
    return np.where(count(a, axis, keepdims) > 0, found, found.dtype.type(math.nan)) if can_be_nan(a) else found
