"""What the functions of whole arrays share. `src/front/library/primitives.rs` lists the primitives in `native`.

In these files, arithmetic on arrays stays lazy however often it is used, and a `TypeError` is raised while compiling.
"""

import native
import numpy as np
from pykern import global_id

# The work-items that keep every core of a CPU busy in vectors, and those that keep a GPU busy.
ENOUGH_ON_HOST = 1 << 13
ENOUGH_ON_DEVICE = 1 << 17


def assign(target, value):
    """The kernel of `target[...] = value`."""
    position = own_position(target.shape)
    native.put(target, position, native.at(value, *position))


def assign_where(target, mask, value):
    """The kernel of `target[mask] = value[mask]`."""
    position = own_position(target.shape)
    if native.at(mask, *position):
        native.put(target, position, native.at(value, *position))


def take_turn(turn, shape):
    """The kernel of `native.launch`."""
    if len(shape):
        turn(*own_position(shape))
    else:
        turn()


def own_position(shape):
    """A launch has three axes, so the first stands for all but the last two of a longer shape."""
    i = global_id(0)
    if len(shape) == 1:
        return (i,)
    j = global_id(1)
    if len(shape) == 2:
        return i, j
    k = global_id(2)
    return (*unravel(i, shape[:-2]), j, k)


def unravel(flat, shape):
    """The position in a shape that is at this place in C order. The first length is not read."""
    position = ()
    for length in shape[:0:-1]:
        # A vector's idle lanes divide too.
        divisor = max(length, 1)
        flat, position = native.divide(flat, divisor), (native.remainder(flat, divisor), *position)
    return (flat, *position) if len(shape) else ()


def each(turn, shape, elements):
    """Calls `turn` with each position, in any order. All the calls together go through this many elements."""
    if native.is_small(elements):
        native.in_order(turn, shape)
    else:
        native.launch(turn, shape)


def each_part(turn, parts, elements):
    """The same for parts that each go through a stretch of memory."""
    if native.is_small(elements):
        native.in_order(turn, (parts,))
    else:
        native.launch_scalar(turn, (parts,))


def parts_for(items, most):
    """The parts to cut the work of so many work-items into. It depends on sizes alone, so that sums do too."""
    enough = ENOUGH_ON_DEVICE if native.on_device() else ENOUGH_ON_HOST
    return max(min(enough // max(items, 1), most), 1)


def span_of(part, parts, length):
    """Where one of the equal parts of a length starts and stops."""
    each = native.divide(length + parts - 1, parts)
    start = min(part * each, length)
    return start, min(start + each, length)


def as_array(a):
    """A number becomes an array of one element."""
    if isinstance(a, tuple):
        return np.array(a)
    return a if np.ndim(a) else np.full(1, a)


def with_last(a, axis):
    (axis,) = native.axes(axis, a.ndim)
    return a.transpose((*(k for k in range(a.ndim) if k != axis), axis))


def from_last(a, axis):
    """Undoes `with_last`."""
    (axis,) = native.axes(axis, a.ndim)
    return a.transpose((*range(axis), a.ndim - 1, *range(axis, a.ndim - 1)))


def broadcast_shape(*shapes):
    if not len(tuple(shape for shape in shapes if len(shape))):
        return ()
    return native.map(lambda *_: 0, *(native.broadcast(native.ramp(1), shape) for shape in shapes if len(shape))).shape


def ramps(shape):
    """For each axis of a shape, the array of the positions along it. They broadcast to that shape."""
    return tuple(native.expand(native.ramp(shape[k]), tuple(range(1, len(shape) - k))) for k in range(len(shape)))


def flat(a):
    """The elements in C order, without a copy."""
    if a.ndim == 1:
        return a
    return native.map(lambda k: native.at(a, *unravel(int(k), a.shape)), native.ramp(a.size))
