"""Sparse rows."""

import math

import numpy as np

from words import f64, i32, ints, job, rand, zeros


def row_pointers(lengths, dtype):
    return np.append(0, np.cumsum(lengths)).astype(dtype)


def documents(count=30000, vocabulary=50000):
    """Lengths are skewed, and low-numbered terms are the commonest."""
    indptr = row_pointers(5 + (rand(count) ** 3 * 120).astype(i32), i32)
    terms = (rand(indptr[-1], dtype=f64) ** 4 * vocabulary).astype(i32)
    counts, idf = 1 + ints(6, indptr[-1]), 1 + 8 * rand(vocabulary, dtype=f64)
    return (count,), [zeros(indptr[-1], dtype=f64), indptr, terms, counts, idf], 1e-12


def search_in_progress(nodes=250000, level=4):
    indptr = row_pointers(1 + ints(15, nodes), np.int64)
    neighbours = ints(nodes, indptr[-1], dtype=np.int64, seed=3)
    depth = np.where(rand(nodes) < 0.3, ints(level + 1, nodes, seed=4), -1).astype(i32)
    return (nodes,), [zeros(nodes, dtype=i32), depth, indptr, neighbours, level], 0


@job(documents)
def tf_idf(doc, weights, indptr, terms, counts, idf):
    """Sublinear term frequencies, with each row scaled to unit length."""
    norm = 0.0
    for p in range(indptr[doc], indptr[doc + 1]):
        weights[p] = (1.0 + math.log(counts[p])) * idf[terms[p]]
        norm += weights[p] * weights[p]
    if norm > 0.0:
        norm = math.sqrt(norm)
        for p in range(indptr[doc], indptr[doc + 1]):
            weights[p] /= norm


@job(search_in_progress)
def bottom_up_search(node, next_depth, depth, indptr, neighbours, level):
    """A level of breadth-first search, in which each unvisited node looks for a neighbour on the frontier."""
    next_depth[node] = depth[node]
    if depth[node] != -1:
        return
    for e in range(indptr[node], indptr[node + 1]):
        if depth[neighbours[e]] == level:
            next_depth[node] = level + 1
            break
