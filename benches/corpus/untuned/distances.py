"""Distances and clustering."""

import math

import numpy as np

from words import f32, f64, ints, job, rand, u8, zeros


def mixture(samples=30000, components=12, features=13):
    means, variances = rand(components, features, dtype=f64), 0.05 + rand(components, features, dtype=f64, seed=4)
    log_norms = -np.log(components) - 0.5 * np.log(2 * np.pi * variances).sum(axis=1)
    x = rand(samples, features, dtype=f64)
    return (samples,), [zeros(samples, components, dtype=f64), x, means, variances, log_norms], 1e-11


def coded_vectors(queries=10, vectors=40000, subspaces=16):
    tables, codes = rand(queries, subspaces, 256), ints(256, vectors, subspaces, dtype=u8)
    return (queries, vectors), [zeros(queries, vectors), tables, codes], 1e-5


def labelled_batch(n=384, dim=96):
    return (n,), [zeros(n), rand(n, dim) - 0.5, ints(24, n, dtype=np.int64), f32(0.2)], 1e-4


@job(mixture)
def responsibilities(n, resp, x, means, variances, log_norms):
    """The expectation step for a mixture of Gaussians with diagonal covariances."""
    components, features = means.shape
    largest = -math.inf
    for k in range(components):
        mahalanobis = 0.0
        for f in range(features):
            mahalanobis += (x[n, f] - means[k, f]) ** 2 / variances[k, f]
        resp[n, k] = log_norms[k] - 0.5 * mahalanobis
        largest = max(largest, resp[n, k])
    total = 0.0
    for k in range(components):
        resp[n, k] = math.exp(resp[n, k] - largest)
        total += resp[n, k]
    for k in range(components):
        resp[n, k] /= total


@job(coded_vectors)
def quantised_distance(q, v, distances, tables, codes):
    """Product quantisation: each byte of a code picks a partial distance from the query's tables."""
    distance = f32(0.0)
    for m in range(codes.shape[1]):
        distance += tables[q, m, codes[v, m]]
    distances[q, v] = distance


@job(labelled_batch)
def hardest_triplet(anchor, loss, embeddings, labels, margin):
    """The triplet loss with the farthest sample of the same class and the nearest of another."""
    farthest_positive = 0.0
    nearest_negative = 1e30
    for other in range(len(labels)):
        if other == anchor:
            continue
        squared = f32(0.0)
        for d in range(embeddings.shape[1]):
            gap = embeddings[anchor, d] - embeddings[other, d]
            squared += gap * gap
        distance = math.sqrt(squared)
        if labels[other] == labels[anchor]:
            if distance > farthest_positive:
                farthest_positive = distance
        elif distance < nearest_negative:
            nearest_negative = distance
    loss[anchor] = max(farthest_positive - nearest_negative + margin, 0.0)
