"""Quantiles, votes and sampling."""

import numpy as np

from words import f64, i32, ints, job, private_array, rand, zeros

MEMBERS = 21
CLASSES = 19


def forecasts(cells=20000):
    temperatures, levels = 270 + 30 * rand(MEMBERS, cells, dtype=f64), np.array([0.1, 0.5, 0.9])
    return (cells,), [zeros(len(levels), cells, dtype=f64), temperatures, levels], 1e-12


def label_map(height=270, width=363):
    return (height, width), [zeros(height, width, dtype=np.int64), ints(CLASSES, height, width, dtype=np.int64), 2], 0


def clouds(count=16, points=1024, samples=128):
    return (count,), [zeros(count, samples, dtype=i32), rand(count, points, 3), zeros(count, points)], 0


@job(forecasts)
def ensemble_quantiles(cell, quantiles, members, levels):
    """Sorts a cell's forecasts by insertion, and interpolates between them."""
    ordered = private_array(MEMBERS, f64)
    for m in range(MEMBERS):
        value = members[m, cell]
        slot = m
        while slot > 0 and ordered[slot - 1] > value:
            ordered[slot] = ordered[slot - 1]
            slot -= 1
        ordered[slot] = value
    for q in range(len(levels)):
        position = levels[q] * (MEMBERS - 1)
        below = int(position)
        above = min(below + 1, MEMBERS - 1)
        quantiles[q, cell] = ordered[below] + (position - below) * (ordered[above] - ordered[below])


@job(label_map)
def majority_filter(y, x, cleaned, labels, radius):
    """The commonest label nearby. A pixel keeps its own in a tie."""
    height, width = labels.shape
    votes = private_array(CLASSES, i32)
    for c in range(CLASSES):
        votes[c] = 0
    for yy in range(max(0, y - radius), min(height, y + radius + 1)):
        for xx in range(max(0, x - radius), min(width, x + radius + 1)):
            votes[labels[yy, xx]] += 1
    winner = labels[y, x]
    for c in range(CLASSES):
        if votes[c] > votes[winner]:
            winner = c
    cleaned[y, x] = winner


@job(clouds)
def farthest_point_sampling(b, chosen, points, nearest):
    """`nearest` is scratch space, for each point's squared distance to those chosen so far."""
    n = points.shape[1]
    for p in range(n):
        nearest[b, p] = 1e10
    current = 0
    for s in range(chosen.shape[1]):
        chosen[b, s] = current
        cx, cy, cz = points[b, current, 0], points[b, current, 1], points[b, current, 2]
        largest = -1.0
        for p in range(n):
            dx, dy, dz = points[b, p, 0] - cx, points[b, p, 1] - cy, points[b, p, 2] - cz
            d = min(nearest[b, p], dx * dx + dy * dy + dz * dz)
            nearest[b, p] = d
            if d > largest:
                largest = d
                current = p
