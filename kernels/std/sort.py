"""A stable sort of each row of keys, one digit at a time from the lowest, which takes a payload along.

A pass counts the digits in each part of a row, the host scans the counts, and then each part moves its keys to their
places. Real keys come as the unsigned integers `U` that have their bits. The order is NumPy's: the two zeros are equal,
and NaNs come last.
"""

import native
from operands import HAS_PAYLOAD, INFINITY_BITS, KIND, LANES, RUN, WIDTH, U
from pykern import (
    atomic_add,
    global_id,
    group_broadcast,
    group_id,
    group_scan,
    i32,
    local_array,
    local_barrier,
    local_id,
    private_array,
    u32,
)

DIGITS = 256
SIGN = U(1 << (WIDTH - 1))
TILE = LANES * RUN
# A work-item counts sixteen half-digits in eight words. A ninth makes the stride odd, so that no two share a bank.
COUNTERS = 9


def rank(bits):
    """An unsigned integer that is in the same order as the real number with these bits."""
    if KIND == "unsigned":
        return bits
    if KIND == "signed":
        return bits ^ SIGN
    size = bits & ~SIGN
    return ~U(0) if size > INFINITY_BITS else SIGN + size if bits == size else SIGN - size


def complex_ranks(key):
    """What complex keys are ordered by: which parts are NaN, the real part, and the imaginary part."""
    real, imaginary = rank(native.reinterpret(key.real, U)), rank(native.reinterpret(key.imag, U))
    return U(2 * (real == ~U(0)) + (imaginary == ~U(0))), real, imaginary


def digit(key, shift):
    if KIND == "complex":
        nans, real, imaginary = complex_ranks(key)
        word = imaginary if shift < WIDTH else real if shift < 2 * WIDTH else nans
    else:
        word = rank(key)
    return int((word >> (shift & (WIDTH - 1))) & (DIGITS - 1))


def is_less(a, b):
    if KIND == "complex":
        x, y = complex_ranks(a), complex_ranks(b)
        return x[0] < y[0] if x[0] != y[0] else x[1] < y[1] if x[1] != y[1] else x[2] < y[2]
    return rank(a) < rank(b)


def move(key, row, source, place, moves_keys, numbers, args):
    """With `numbers`, the payload is each key's index."""
    to_keys = args[1]
    if moves_keys:
        to_keys[row, place] = key
    if HAS_PAYLOAD:
        payload, to_payload = args[2], args[3]
        if numbers:
            to_payload[row, place] = source
        else:
            to_payload[row, place] = payload[row, source]


def sort_short_rows(moves_keys, numbers, args):
    """A key's place is the number of keys that precede it."""
    keys = args[0]
    i, row = global_id(0), global_id(1)
    key, place = keys[row, i], 0
    for other in range(keys.shape[1]):
        place += not is_less(key, keys[row, other]) if other < i else is_less(keys[row, other], key)
    move(key, row, i, place, moves_keys, numbers, args)


def count_runs(counts, shift, span, args):
    keys = args[0]
    part, row = group_id(0), group_id(1)
    own = private_array(DIGITS, i32)
    for i in range(part * span, min(part * span + span, keys.shape[1])):
        own[digit(keys[row, i], shift)] += 1
    for d in range(DIGITS):
        counts[row, d, part] = own[d]


def move_runs(offsets, shift, span, moves_keys, numbers, args):
    keys = args[0]
    part, row = group_id(0), group_id(1)
    places = private_array(DIGITS, int)
    for d in range(DIGITS):
        places[d] = int(offsets[row, d, part]) - row * keys.shape[1]
    for i in range(part * span, min(part * span + span, keys.shape[1])):
        key = keys[row, i]
        d = digit(key, shift)
        move(key, row, i, places[d], moves_keys, numbers, args)
        places[d] += 1


def count_tiles(counts, shift, span, args):
    keys = args[0]
    lane, part, row = local_id(0), group_id(0), group_id(1)
    own = local_array(DIGITS, i32)
    for d in range(lane, DIGITS, LANES):
        own[d] = 0
    local_barrier()
    for i in range(part * span + lane, min(part * span + span, keys.shape[1]), LANES):
        atomic_add(own, digit(keys[row, i], shift), 1)
    local_barrier()
    for d in range(lane, DIGITS, LANES):
        counts[row, d, part] = own[d]


def move_tiles(offsets, shift, span, moves_keys, numbers, args):
    """Sorts each tile in local memory first, so that neighbouring work-items write to neighbouring places."""
    keys = args[0]
    lane, part, row = local_id(0), group_id(0), group_id(1)
    # An entry has a key's digit in its high half, and its place in `held` in the low one.
    held, entries, places = local_array(TILE, keys.dtype), local_array(TILE, u32), local_array(DIGITS, int)
    for d in range(lane, DIGITS, LANES):
        places[d] = int(offsets[row, d, part]) - row * keys.shape[1]
    for start in range(part * span, min(part * span + span, keys.shape[1]), TILE):
        count = min(keys.shape[1] - start, TILE)
        for k in range(lane, TILE, LANES):
            d = DIGITS - 1
            if k < count:
                held[k] = keys[row, start + k]
                d = digit(held[k], shift)
            entries[k] = d << 16 | k
        local_barrier()
        for half in range(2):
            sort_by_four_bits(entries, 16 + 4 * half)

        # While the tile is written, `places` has where its first entry would go if all had that digit.
        for k in range(lane, count, LANES):
            d = entries[k] >> 16
            if k == 0 or entries[k - 1] >> 16 != d:
                places[d] = places[d] - k
        local_barrier()
        for k in range(lane, count, LANES):
            source = int(entries[k] & 0xFFFF)
            move(held[source], row, start + source, places[entries[k] >> 16] + k, moves_keys, numbers, args)
        local_barrier()
        for k in range(lane, count, LANES):
            d = entries[k] >> 16
            if k + 1 == count or entries[k + 1] >> 16 != d:
                places[d] = places[d] + k + 1
        local_barrier()


def sort_by_four_bits(entries, shift):
    """Each work-item takes a run of entries, of odd length, and has a column of counters."""
    counters, own = local_array(COUNTERS * LANES, u32), private_array(RUN, u32)
    lane = local_id(0)
    for k in range(COUNTERS):
        counters[k * LANES + lane] = 0
    for k in range(RUN):
        own[k] = entries[lane * RUN + k]
        count_one(counters, own[k] >> shift)
    local_barrier()
    sum_those_before(counters)
    for k in range(RUN):
        entries[count_one(counters, own[k] >> shift)] = own[k]
    local_barrier()


def count_one(counters, bits):
    """Adds one to the counter for the low four bits, and gives what it held. Those from 8 up are the high halves."""
    at, half = int(bits & 7) * LANES + local_id(0), (bits & 8) * 2
    before = counters[at]
    counters[at] = before + (u32(1) << half)
    return before >> half & 0xFFFF


def sum_those_before(counters):
    """An exclusive scan of all the low halves, and then of the high ones."""
    lane = local_id(0)
    own = u32(0)
    for k in range(lane * COUNTERS, lane * COUNTERS + COUNTERS):
        own += counters[k]
    total = group_scan(own)
    before = total - own + (group_broadcast(total, LANES - 1) << 16)
    for k in range(lane * COUNTERS, lane * COUNTERS + COUNTERS):
        counters[k], before = before, before + counters[k]
    local_barrier()
