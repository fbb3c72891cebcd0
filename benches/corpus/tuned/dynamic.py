"""Dynamic programming in private arrays."""

import math

import numpy as np

from words import f32, f64, i32, ints, job, private_array, rand, u8, zeros

LONGEST = 100
CAPACITY = 250
STATES = 12
STEPS = 128
MAX_REFERENCE = 160
MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, -3, 5, 2


@job(lambda: ((1001,), [zeros(1001, dtype=f64), rand(1001, 70, dtype=f64), rand(61, dtype=f64)], 1e-12))
def time_warp(i, out, series, query):
    m = len(query)
    previous = private_array(LONGEST + 1, f64)
    current = private_array(LONGEST + 1, f64)
    previous[0] = 0.0
    for q in range(1, m + 1):
        previous[q] = math.inf
    for p in range(series.shape[1]):
        current[0] = math.inf
        for q in range(1, m + 1):
            cost = abs(series[i, p] - query[q - 1])
            current[q] = cost + min(previous[q], previous[q - 1], current[q - 1])
        for q in range(m + 1):
            previous[q] = current[q]
    out[i] = previous[m]


@job(lambda: ((900,), [zeros(900, dtype=i32), ints(4, 900, 75, dtype=u8), ints(4, 900, 83, dtype=u8, seed=5)], 0))
def common_subsequence(i, out, a, b):
    n, m = a.shape[1], b.shape[1]
    table = private_array((2, LONGEST + 1), i32)
    for q in range(m + 1):
        table[0, q] = 0
    table[1, 0] = 0
    for p in range(1, n + 1):
        now, before = p % 2, (p - 1) % 2
        for q in range(1, m + 1):
            if a[i, p - 1] == b[i, q - 1]:
                table[now, q] = table[before, q - 1] + 1
            else:
                table[now, q] = max(table[before, q], table[now, q - 1])
    out[i] = table[n % 2, m]


@job(lambda: ((1500,), [zeros(1500, dtype=i32), ints(40, 1500, 30) + 1, ints(100, 1500, 30, seed=7)], 0))
def knapsack(i, out, weights, values):
    best = private_array(CAPACITY + 1, i32)
    for room in range(CAPACITY + 1):
        best[room] = 0
    for item in range(weights.shape[1]):
        weight, value = weights[i, item], values[i, item]
        for room in range(CAPACITY, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)
    out[i] = best[CAPACITY]


@job(lambda: ((777,), [zeros(777), ints(20, 777, 90), np.log(rand(STATES, STATES)), np.log(rand(STATES, 20))], 1e-5))
def viterbi(i, out, observed, transition, emission):
    score = private_array(STATES, f32)
    following = private_array(STATES, f32)
    for s in range(STATES):
        score[s] = emission[s, observed[i, 0]]
    for t in range(1, observed.shape[1]):
        for s in range(STATES):
            best = score[0] + transition[0, s]
            for r in range(1, STATES):
                best = max(best, score[r] + transition[r, s])
            following[s] = best + emission[s, observed[i, t]]
        for s in range(STATES):
            score[s] = following[s]
    best = score[0]
    for s in range(1, STATES):
        best = max(best, score[s])
    out[i] = best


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
