"""Small matrices, in batches."""

import math

import numpy as np

from words import f32, f64, ints, job, private_array, rand, zeros

STATE = 6


def tracks(count=20000, dt=0.1):
    roots = rand(count, STATE, STATE, dtype=f64)
    covariances = roots @ roots.transpose(0, 2, 1)
    transition, noise = np.eye(STATE) + dt * np.eye(STATE, k=STATE // 2), 0.01 * np.eye(STATE)
    return (count,), [zeros(count, STATE, STATE, dtype=f64), covariances, transition, noise], 1e-12


def rigged_mesh(vertices=150000, bones=52):
    weights = rand(vertices, 4)
    weights /= weights.sum(axis=1, keepdims=True)
    joints = ints(bones, vertices, 4, dtype=np.uint8)
    return (vertices,), [zeros(vertices, 3), rand(vertices, 3), joints, weights, rand(bones, 4, 4) - 0.5], 1e-5


def comparisons(count=4000, n=7):
    return (count,), [zeros(count, n, dtype=f64), 0.1 + rand(count, n, n, dtype=f64), zeros(count, n, dtype=f64)], 1e-8


@job(tracks)
def predict_covariance(t, predicted, covariance, transition, noise):
    """A Kalman filter's F P Fᵀ + Q."""
    fp = private_array((STATE, STATE), f64)
    for r in range(STATE):
        for c in range(STATE):
            fp[r, c] = 0.0
            for k in range(STATE):
                fp[r, c] += transition[r, k] * covariance[t, k, c]
    for r in range(STATE):
        for c in range(STATE):
            entry = noise[r, c]
            for k in range(STATE):
                entry += fp[r, k] * transition[c, k]
            predicted[t, r, c] = entry


@job(rigged_mesh)
def skin_vertices(v, posed, rest, joints, weights, bones):
    """Linear blend skinning."""
    x, y, z = rest[v, 0], rest[v, 1], rest[v, 2]
    px = py = pz = f32(0.0)
    for influence in range(joints.shape[1]):
        m = bones[joints[v, influence]]
        w = weights[v, influence]
        px += w * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3])
        py += w * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3])
        pz += w * (m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3])
    posed[v, 0] = px
    posed[v, 1] = py
    posed[v, 2] = pz


@job(comparisons)
def power_iteration(b, vectors, matrices, scratch):
    """Each matrix's dominant eigenvector."""
    a, v, av = matrices[b], vectors[b], scratch[b]
    n = len(v)
    for r in range(n):
        v[r] = 1.0 / math.sqrt(n)
    for _ in range(100):
        norm = 0.0
        for r in range(n):
            dot = 0.0
            for c in range(n):
                dot += a[r, c] * v[c]
            av[r] = dot
            norm += dot * dot
        norm = math.sqrt(norm)
        change = 0.0
        for r in range(n):
            updated = av[r] / norm
            change = max(change, abs(updated - v[r]))
            v[r] = updated
        if change < 1e-10:
            break
