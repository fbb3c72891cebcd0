"""Pooling and strided images."""

import numpy as np

from words import f32, i32, ints, job, rand, u8, zeros


def sensor_frame(height=1080, width=1440):
    return (height - 2, width - 2), [zeros(height, width, 3, dtype=u8), ints(256, height, width, dtype=u8)], 0


def photo(side=416):
    mean, std = f32([0.485, 0.456, 0.406]), f32([0.229, 0.224, 0.225])
    return (side, side), [zeros(3, side, side), ints(256, 750, 1000, 3, dtype=u8), mean, std], 1e-5


def padded_sentences(batch=96, tokens=128, hidden=384):
    mask = (np.arange(tokens) < 20 + ints(tokens - 19, batch, 1)).astype(np.int64)
    return (batch, hidden), [zeros(batch, hidden), rand(batch, tokens, hidden) - 0.5, mask], 1e-5


@job(sensor_frame)
def demosaic(row, col, rgb, raw):
    """Bilinear interpolation of an RGGB mosaic, leaving out the border."""
    y, x = row + 1, col + 1
    centre = i32(raw[y, x])
    across = i32(raw[y, x - 1]) + i32(raw[y, x + 1])
    down = i32(raw[y - 1, x]) + i32(raw[y + 1, x])
    if y % 2 == x % 2:
        corners = i32(raw[y - 1, x - 1]) + i32(raw[y - 1, x + 1]) + i32(raw[y + 1, x - 1]) + i32(raw[y + 1, x + 1])
        green = (across + down) // 4
        if y % 2 == 0:
            red, blue = centre, corners // 4
        else:
            red, blue = corners // 4, centre
    elif y % 2 == 0:
        red, green, blue = across // 2, centre, down // 2
    else:
        red, green, blue = down // 2, centre, across // 2
    rgb[y, x, 0] = red
    rgb[y, x, 1] = green
    rgb[y, x, 2] = blue


@job(photo)
def resize_to_planes(oy, ox, tensor, image, mean, std):
    """Shrinks interleaved bytes bilinearly into a network's normalised input."""
    height, width, channels = image.shape
    sy = (oy + 0.5) * height / tensor.shape[1] - 0.5
    sx = (ox + 0.5) * width / tensor.shape[2] - 0.5
    y0, x0 = int(sy), int(sx)
    y1, x1 = min(y0 + 1, height - 1), min(x0 + 1, width - 1)
    fy, fx = sy - y0, sx - x0
    for c in range(channels):
        upper = image[y0, x0, c] * (1 - fx) + image[y0, x1, c] * fx
        lower = image[y1, x0, c] * (1 - fx) + image[y1, x1, c] * fx
        tensor[c, oy, ox] = ((upper * (1 - fy) + lower * fy) / 255 - mean[c]) / std[c]


@job(padded_sentences)
def masked_mean_pool(b, h, sentence, states, mask):
    total = f32(0.0)
    kept = 0
    for t in range(states.shape[1]):
        if mask[b, t] == 1:
            total += states[b, t, h]
            kept += 1
    sentence[b, h] = total / max(kept, 1)
