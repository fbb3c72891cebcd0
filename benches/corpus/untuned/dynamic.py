"""Dynamic programming."""

import math

import numpy as np

from words import f64, helper, i32, ints, job, private_array, rand, u8, zeros

MAX_LABELS = 12
MAX_MATRICES = 24
LOG_ZERO = -1e30


def utterances(batch=160, frames=80, letters=29):
    probs = 0.01 + rand(batch, frames, letters)
    log_probs = np.log(probs / probs.sum(axis=2, keepdims=True))
    targets = 1 + ints(letters - 1, batch, MAX_LABELS, dtype=np.int64)
    lengths = 5 + ints(MAX_LABELS - 4, batch, dtype=np.int64, seed=3)
    return (batch,), [zeros(batch), log_probs, targets, lengths], 1e-5


def chains(count=1500):
    dims = 2 + ints(200, count, MAX_MATRICES + 1, dtype=np.int64)
    return (count,), [zeros(count, dtype=np.int64), dims, 12 + ints(MAX_MATRICES - 11, count, seed=3)], 0


def stereo_costs(height=120, width=213, disparities=48):
    costs = ints(64, height, width, disparities, dtype=u8)
    return (height,), [zeros(height, width, disparities, dtype=i32), costs, 7, 40], 0


@helper
def log_add(a, b):
    high, low = max(a, b), min(a, b)
    return high + math.log(1.0 + math.exp(low - high))


@job(utterances)
def ctc_loss(b, loss, log_probs, targets, lengths):
    """The forward pass of connectionist temporal classification. Letter 0 is the blank."""
    states = 2 * lengths[b] + 1
    alpha = private_array(2 * MAX_LABELS + 1, f64)
    for s in range(states):
        alpha[s] = LOG_ZERO
    alpha[0] = log_probs[b, 0, 0]
    alpha[1] = log_probs[b, 0, targets[b, 0]]
    for t in range(1, log_probs.shape[1]):
        for s in range(states - 1, -1, -1):
            letter = targets[b, s // 2] if s % 2 == 1 else 0
            paths = alpha[s]
            if s > 0:
                paths = log_add(paths, alpha[s - 1])
            if s > 2 and letter != 0 and letter != targets[b, s // 2 - 1]:
                paths = log_add(paths, alpha[s - 2])
            alpha[s] = paths + log_probs[b, t, letter]
    loss[b] = -log_add(alpha[states - 1], alpha[states - 2])


@job(chains)
def matrix_chain(c, multiplications, dims, counts):
    """The cost of the best order in which to multiply a chain of matrices."""
    n = counts[c]
    cost = private_array((MAX_MATRICES, MAX_MATRICES), np.int64)
    for i in range(n):
        cost[i, i] = 0
    for span in range(1, n):
        for i in range(n - span):
            j = i + span
            cheapest = 1 << 60
            for k in range(i, j):
                candidate = cost[i, k] + cost[k + 1, j] + dims[c, i] * dims[c, k + 1] * dims[c, j + 1]
                if candidate < cheapest:
                    cheapest = candidate
            cost[i, j] = cheapest
    multiplications[c] = cost[0, n - 1]


@job(stereo_costs)
def semi_global_path(y, path, costs, small_penalty, large_penalty):
    """Aggregates stereo matching costs from left to right."""
    _, width, disparities = costs.shape
    for d in range(disparities):
        path[y, 0, d] = costs[y, 0, d]
    for x in range(1, width):
        lowest = path[y, x - 1, 0]
        for d in range(1, disparities):
            lowest = min(lowest, path[y, x - 1, d])
        for d in range(disparities):
            best = min(path[y, x - 1, d], lowest + large_penalty)
            if d > 0:
                best = min(best, path[y, x - 1, d - 1] + small_penalty)
            if d < disparities - 1:
                best = min(best, path[y, x - 1, d + 1] + small_penalty)
            path[y, x, d] = costs[y, x, d] + best - lowest
