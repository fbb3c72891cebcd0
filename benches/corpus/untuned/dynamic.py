"""Dynamic programming."""

import math

from words import f64, i32, ints, job, private_array, rand, u8, zeros

STEPS = 128
MAX_REFERENCE = 160
MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, -3, 5, 2


def options(count):
    """Spots, strikes and years to expiry."""
    spot, strike, years = rand(3, count, dtype=f64)
    return 80 + 40 * spot, 80 + 40 * strike, 0.25 + 2 * years


@job(lambda: ((1024,), [zeros(1024, dtype=f64), *options(1024), 0.03, 0.25], 1e-10))
def american_put(n, price, spot, strike, years, rate, sigma):
    """Cox, Ross and Rubinstein's binomial tree."""
    dt = years[n] / STEPS
    up = math.exp(sigma * math.sqrt(dt))
    down = 1.0 / up
    p = (math.exp(rate * dt) - down) / (up - down)
    discount = math.exp(-rate * dt)
    stock = private_array(STEPS + 1, f64)
    value = private_array(STEPS + 1, f64)
    for node in range(STEPS + 1):
        stock[node] = spot[n] * up ** (2 * node - STEPS)
        value[node] = max(strike[n] - stock[node], 0.0)
    for step in range(STEPS, 0, -1):
        for node in range(step):
            stock[node] *= up
            hold = discount * (p * value[node + 1] + (1.0 - p) * value[node])
            value[node] = max(hold, strike[n] - stock[node])
    price[n] = value[0]


def sequencing_reads(count=601):
    reads, lengths = ints(4, count, 64, dtype=u8), 30 + ints(35, count, seed=3)
    return (count,), [zeros(count, dtype=i32), reads, lengths, ints(4, 151, dtype=u8, seed=4)], 0


@job(sequencing_reads)
def smith_waterman(r, scores, reads, lengths, reference):
    """The best local alignment's score, with affine gaps."""
    h = private_array(MAX_REFERENCE, i32)
    e = private_array(MAX_REFERENCE, i32)
    for j in range(len(reference)):
        h[j] = 0
        e[j] = 0
    best = 0
    for i in range(lengths[r]):
        base = reads[r, i]
        diagonal = left = f = 0
        for j in range(len(reference)):
            e[j] = max(e[j] - GAP_EXTEND, h[j] - GAP_OPEN)
            f = max(f - GAP_EXTEND, left - GAP_OPEN)
            pair = MATCH if base == reference[j] else MISMATCH
            left = max(0, diagonal + pair, e[j], f)
            diagonal = h[j]
            h[j] = left
            if left > best:
                best = left
    scores[r] = best
