"""Scatters. Their outputs grow from run to run, which does not change the work."""

import math

import numpy as np

from words import atomic_add, f32, f64, ints, job, rand, u8, zeros


def tree_node(samples=150000, features=28):
    rows = np.flatnonzero(rand(samples, seed=4) < 0.5)
    binned, gradients, hessians = ints(255, samples, features, dtype=u8), rand(samples) - 0.5, rand(samples, seed=2)
    return (len(rows),), [zeros(features, 256, 2, dtype=f64), rows, binned, gradients, hessians], 1e-10


def segmentations(height=1024, width=2048, classes=19):
    """Patches of 16 by 16 pixels. A fifth are predicted at random, and some have no true label."""
    truth = ints(classes + 1, height // 16, width // 16, dtype=u8).repeat(16, axis=0).repeat(16, axis=1)
    guesses = ints(classes, height // 16, width // 16, dtype=np.int64, seed=3)
    predicted = np.where(rand(*guesses.shape) < 0.2, guesses, truth[::16, ::16] % classes)
    truth[truth == classes] = 255
    confusion = zeros(classes, classes, dtype=np.int64)
    return (height, width), [confusion, truth, predicted.repeat(16, axis=0).repeat(16, axis=1), 255], 0


def emitters(count=9000, side=512):
    centres, sigmas = rand(count, 2) * side, 0.8 + rand(count)
    return (count,), [zeros(side, side), centres, sigmas, f32(500) * rand(count, seed=3)], 1e-4


@job(tree_node, atomics=True)
def gradient_histograms(i, histograms, rows, binned, gradients, hessians):
    """What a boosted tree needs to choose a node's split."""
    row = rows[i]
    g, h = gradients[row], hessians[row]
    for feature in range(binned.shape[1]):
        bucket = binned[row, feature]
        atomic_add(histograms, (feature, bucket, 0), g)
        atomic_add(histograms, (feature, bucket, 1), h)


@job(segmentations, atomics=True)
def confusion_matrix(y, x, confusion, truth, predicted, ignored):
    label = truth[y, x]
    if label != ignored:
        atomic_add(confusion, (label, predicted[y, x]), 1)


@job(emitters, atomics=True)
def splat_gaussians(e, image, centres, sigmas, photons):
    height, width = image.shape
    cx, cy, sigma = centres[e, 0], centres[e, 1], sigmas[e]
    reach = int(3 * sigma) + 1
    amplitude = photons[e] / (2 * math.pi * sigma * sigma)
    for y in range(int(cy) - reach, int(cy) + reach + 1):
        for x in range(int(cx) - reach, int(cx) + reach + 1):
            if 0 <= y < height and 0 <= x < width:
                r2 = (x - cx) ** 2 + (y - cy) ** 2
                atomic_add(image, (y, x), amplitude * math.exp(-r2 / (2 * sigma * sigma)))
