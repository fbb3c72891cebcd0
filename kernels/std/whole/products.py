"""Products of vectors and matrices."""

import native
import numpy as np
from pykern import f32, f64

# The most bytes of a column that one launch adds up, so that a few columns stay in the second cache.
PANEL_BYTES = 4096
# With few rows on the left, the time goes on reading the right matrix. That is quickest a few long rows at a time.
FEW_ROWS, LONG_ROW, ROWS_AT_A_TIME = 16, 2048, 8
# Shorter rows are not worth a loop of their own.
SHORTEST_ROW = 3
# A work-item then takes this much of each row, and works on this much of its totals at a time, in the first cache.
TILE_BYTES = 16 << 10
# It reads at least so many elements and rows, unless it is one of two. There are 2, 4, 8 and so on, to share evenly.
FEWEST_ELEMENTS, FEWEST_ROWS, MOST_DOUBLINGS = 1 << 17, 32, 6
# A symmetric product is made so many rows at a time, from the diagonal on, and then mirrored.
BAND_ROWS = 192
# With so many columns on the right, it pays to copy a transposed block of the left into rows.
WIDE = 256


def matmul(a, b):
    if not np.ndim(a) or not np.ndim(b):
        raise TypeError("`@` takes arrays, and is given a number")
    ty = np.result_type(native.as_array(a).dtype, native.as_array(b).dtype)
    wide = f32 if ty == np.float16 else ty
    left, right = native.as_array(a).astype(wide, copy=False), native.as_array(b).astype(wide, copy=False)
    native.require_length(left.shape[-1], right.shape[-2 if right.ndim > 1 else 0])
    if right.ndim == 1:
        product = np.sum(left * right, -1, wide)
    elif left.ndim == 1:
        if is_read_by_rows(right):
            product = add_scaled_rows(native.stored(left)[None], right)[0]
        else:
            product = np.sum(left[:, None] * right, -2, wide)
    elif right.ndim == 2 and left.ndim > 2:
        rows = left.size // left.shape[-1] if left.shape[-1] else np.prod(left.shape[:-1])
        flat = matrix_product(left.reshape(rows, left.shape[-1]), native.stored(right))
        product = flat.reshape(*left.shape[:-1], right.shape[-1])
    else:
        product = matrix_product(native.stored(left), native.stored(right))
    return product if ty == wide else product.astype(ty)


def matrix_product(a, b):
    if a.ndim == 2 and is_read_by_rows(b) and len(a) <= FEW_ROWS and b.shape[1] >= LONG_ROW:
        product = add_scaled_rows(a, b)
    else:
        product = blocked_product(a, b)
    return product


def is_read_by_rows(b):
    if native.on_device() or b.ndim != 2 or not native.is_stored(b):
        return False
    return native.is_forward(b) and b.shape[1] >= SHORTEST_ROW and not native.is_small(b.size)


def add_scaled_rows(a, b):
    """Each work-item goes down a block of `b` in the order of its memory, and has totals of its own."""
    count, (depth, width) = len(a), b.shape
    tiles, items = -(-width * b.dtype.itemsize // TILE_BYTES), 2
    for power in tuple(range(2, MOST_DOUBLINGS + 1)):
        items = 1 << power if b.size >> power >= FEWEST_ELEMENTS else items
    parts = max(min(items // tiles, depth // FEWEST_ROWS), 1)
    totals = np.empty((parts, count, width), b.dtype)

    def add_rows(part, row, offsets, columns):
        # `a` may have no rows.
        chunk = max(native.divide(TILE_BYTES // b.dtype.itemsize, max(count, 1)), 1)
        for first in range(*columns, chunk):
            for i in range(count):
                scales = tuple(native.at(a, i, row + k) for k in offsets)
                for j in range(first, min(first + chunk, columns[1])):
                    terms = tuple(scales[k] * native.at(b, row + k, j) for k in offsets)
                    native.put(totals, (part, i, j), native.at(totals, part, i, j) + sum(terms[1:], terms[0]))

    def add_block(item):
        part, columns = native.divide(item, tiles), native.span_of(native.remainder(item, tiles), tiles, width)
        start, stop = native.span_of(part, parts, depth)
        whole = stop - native.remainder(stop - start, ROWS_AT_A_TIME)
        for i in range(count):
            for j in range(*columns):
                native.put(totals, (part, i, j), b.dtype.type(0))
        for row in range(start, whole, ROWS_AT_A_TIME):
            add_rows(part, row, tuple(range(ROWS_AT_A_TIME)), columns)
        for row in range(whole, stop):
            add_rows(part, row, (0,), columns)

    native.launch_scalar(add_block, (parts * tiles,))
    product = totals[0]
    if parts > 1:
        product = native.stored(totals[0].copy())
        for part in range(1, parts):
            product += totals[part]
    return product


def blocked_product(a, b):
    """Of each pair in two stacks of matrices. The compiler blocks the plain loop for the caches and the registers."""
    stack, (rows, depth) = native.broadcast_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2:]
    product = np.empty((*stack, rows, b.shape[-1]), a.dtype)
    left, right = native.broadcast(a, (*stack, rows, depth)), native.broadcast(b, (*stack, *b.shape[-2:]))
    if native.on_device():
        add_panel(product, left, right, True)
        return product
    is_symmetric = product.ndim == 2 and rows >= 2 * BAND_ROWS and native.is_same_view(a.T, b)
    band, panels = BAND_ROWS if is_symmetric else max(rows, 1), max(-(-depth * a.dtype.itemsize // PANEL_BYTES), 1)
    for top in range(0, rows, band):
        for panel in range(panels):
            start, stop = native.span_of(panel, panels, depth)
            block = left[..., top : top + band, start:stop]
            if product.ndim == 2 and b.shape[1] >= WIDE and not native.is_forward(block):
                block = native.stored(block.copy())
            add_panel(product[..., top : top + band, top:], block, right[..., start:stop, top:], panel == 0)
    if is_symmetric:
        for top in range(BAND_ROWS, rows, BAND_ROWS):
            product[top:, top - BAND_ROWS : top] = product[top - BAND_ROWS : top, top:].T
    return product


def add_panel(product, a, b, is_first):
    def element(*at):
        total = product.dtype.type(0)
        for k in range(a.shape[-1]):
            total += native.at(a, *at[:-1], k) * native.at(b, *at[:-2], k, at[-1])
        native.put(product, at, total if is_first else total + native.at(product, *at))

    if native.is_small(product.size * max(a.shape[-1], 1)):
        native.in_order(element, product.shape)
    else:
        native.launch_fused(element, product.shape)


def dot(a, b):
    if not np.ndim(a) or not np.ndim(b):
        return np.multiply(sized(a), sized(b))
    if np.ndim(a) > 1 and np.ndim(b) > 2:
        raise TypeError("`dot` of two stacks of matrices is not supported: `@` multiplies them in pairs")
    return matmul(a, b)


def sized(a):
    """`dot` takes a Python number as one of 64 bits, unlike `*`."""
    return a if np.ndim(a) else native.as_array(a).dtype.type(a)


def vdot(a, b):
    return matmul(np.conj(np.ravel(a)), np.ravel(b))


def inner(a, b):
    return dot(a, np.transpose(b) if np.ndim(b) else b)


def outer(a, b):
    return native.flat(native.as_array(a))[:, None] * native.flat(native.as_array(b))


def ufunc_outer(function, a, b):
    left = native.as_array(a)
    return function(native.expand(left, tuple(range(left.ndim, left.ndim + np.ndim(b)))), b)


def cross(a, b):
    left, right = native.as_array(a), native.as_array(b)
    native.require_length(left.shape[-1], 3)
    native.require_length(right.shape[-1], 3)
    pairs = ((1, 2), (2, 0), (0, 1))
    return np.stack(tuple(left[..., j] * right[..., k] - left[..., k] * right[..., j] for j, k in pairs), -1)


def cov(m, *, rowvar=True, bias=False, ddof=None):
    if np.ndim(m) != 2:
        raise TypeError("`cov` takes a matrix")
    values = (m if rowvar else m.T).astype(np.result_type(m.dtype, f64))
    centred = native.stored(values.T - values.mean(axis=1)).T
    freedom = values.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    product = centred @ (centred.T.conj() if np.issubdtype(values.dtype, np.complexfloating) else centred.T)
    product *= f64(1) / max(freedom, 0)
    return product
