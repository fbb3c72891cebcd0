"""Row-wise normalisation."""

import math

import numpy as np

from words import f32, f64, ints, job, rand, zeros

ACTIVATIONS = (8, 64, 56, 56)


def attention_scores(heads=48, tokens=197):
    scores = rand(heads, tokens, tokens) * 40 - 20
    return (heads, tokens), [zeros(heads, tokens, tokens), scores, f32(0.125)], 1e-5


def read_counts(cells=2500, genes=480):
    counts = ints(30, cells, genes) * (rand(cells, genes) < 0.35)
    return (cells,), [zeros(cells, genes, dtype=f64), counts.astype(np.int64), 1e4], 1e-12


@job(lambda: ((8, 16), [zeros(*ACTIVATIONS), rand(*ACTIVATIONS), rand(64), rand(64, seed=2), 16, 1e-5], 1e-4))
def group_norm(n, g, y, x, scale, shift, groups, eps):
    _, channels, height, width = x.shape
    per_group = channels // groups
    first = g * per_group
    total = 0.0
    total_sq = 0.0
    for c in range(first, first + per_group):
        for h in range(height):
            for w in range(width):
                value = x[n, c, h, w]
                total += value
                total_sq += value * value
    count = per_group * height * width
    mean = total / count
    inv_std = 1.0 / math.sqrt(total_sq / count - mean * mean + eps)
    for c in range(first, first + per_group):
        for h in range(height):
            for w in range(width):
                y[n, c, h, w] = (x[n, c, h, w] - mean) * inv_std * scale[c] + shift[c]


@job(attention_scores)
def causal_softmax(head, query, probs, scores, scale):
    """A token attends to itself and to those before it."""
    row = scores[head, query]
    peak = row[0]
    for key in range(1, query + 1):
        if row[key] > peak:
            peak = row[key]
    denominator = f32(0.0)
    for key in range(query + 1):
        weight = math.exp((row[key] - peak) * scale)
        probs[head, query, key] = weight
        denominator += weight
    for key in range(len(row)):
        if key <= query:
            probs[head, query, key] /= denominator
        else:
            probs[head, query, key] = 0.0


@job(read_counts)
def log_normalise_counts(cell, expression, counts, target):
    """Scales each cell's counts to the same total, and takes logarithms."""
    genes = counts.shape[1]
    library_size = 0
    for gene in range(genes):
        library_size += counts[cell, gene]
    factor = target / library_size if library_size > 0 else 0.0
    for gene in range(genes):
        expression[cell, gene] = math.log1p(counts[cell, gene] * factor)
