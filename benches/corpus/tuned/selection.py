"""Top-k, small sorts, searches, ranks, medians and peaks."""

import numpy as np

from words import f32, f64, helper, i32, ints, job, private_array, rand, u8, zeros

K = 5
FRAMES = 31


@helper
def lower_bound(table, value):
    low, high = 0, len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@job(lambda: ((4001,), [zeros(4001, K, dtype=i32), rand(4001, 1000)], 0))
def top_k(i, out, scores):
    best = private_array(K, f32)
    for k in range(K):
        best[k] = -1.0
    for j in range(scores.shape[1]):
        score = scores[i, j]
        if score > best[K - 1]:
            at = K - 1
            while at > 0 and best[at - 1] < score:
                best[at] = best[at - 1]
                out[i, at] = out[i, at - 1]
                at -= 1
            best[at] = score
            out[i, at] = j


@job(lambda: ((20000,), [zeros(20000, 13, dtype=i32), ints(1000, 20000, 13)], 0))
def bubble_sort(i, out, x):
    n = x.shape[1]
    for k in range(n):
        out[i, k] = x[i, k]
    for done in range(n - 1):
        for k in range(n - 1 - done):
            if out[i, k] > out[i, k + 1]:
                out[i, k], out[i, k + 1] = out[i, k + 1], out[i, k]


@job(lambda: ((200003,), [zeros(200003, dtype=i32), np.sort(rand(10007, dtype=f64)), rand(200003, dtype=f64)], 0))
def search_sorted(i, out, table, values):
    out[i] = lower_bound(table, values[i])


@job(lambda: ((1100, 101), [zeros(1100, 101, dtype=i32), rand(1100, 101)], 0))
def rank_in_row(i, j, out, x):
    rank = 0
    for k in range(x.shape[1]):
        if x[i, k] < x[i, j] or (x[i, k] == x[i, j] and k < j):
            rank += 1
    out[i, j] = rank


@job(lambda: ((128, 256), [zeros(128, 256, dtype=u8), ints(256, FRAMES, 128, 256, dtype=u8)], 0))
def median_background(y, x, background, video):
    """Each pixel's median over time, by Hoare's selection."""
    samples = private_array(FRAMES, u8)
    for t in range(FRAMES):
        samples[t] = video[t, y, x]
    k = FRAMES // 2
    lo, hi = 0, FRAMES - 1
    while lo < hi:
        pivot = samples[k]
        i, j = lo, hi
        while i <= j:
            while samples[i] < pivot:
                i += 1
            while samples[j] > pivot:
                j -= 1
            if i <= j:
                samples[i], samples[j] = samples[j], samples[i]
                i += 1
                j -= 1
        if j < k:
            lo = i
        if k < i:
            hi = j
    background[y, x] = samples[k]


@job(lambda: ((3001,), [zeros(3001, 40), rand(3001, 1111), f32(0.97), 12], 0))
def pick_peaks(trace, heights, signal, threshold, spacing):
    """The first local maxima that reach a threshold and are far enough apart, padded with zeros."""
    most = heights.shape[1]
    found = 0
    last = -spacing
    for t in range(1, signal.shape[1] - 1):
        v = signal[trace, t]
        if v >= threshold and v > signal[trace, t - 1] and v >= signal[trace, t + 1] and t - last >= spacing:
            heights[trace, found] = v
            last = t
            found += 1
            if found == most:
                break
    for slot in range(found, most):
        heights[trace, slot] = 0.0
