"""Medians and peaks."""

from words import f32, ints, job, private_array, rand, u8, zeros

FRAMES = 31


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
