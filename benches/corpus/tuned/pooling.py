"""Pooling and strided images."""

from words import f32, helper, i32, ints, job, rand, u8, zeros


@job(lambda: ((96, 55, 55), [zeros(96, 55, 55), rand(96, 111, 111), 3, 2], 0))
def max_pool(c, i, j, out, x, window, stride):
    best = x[c, i * stride, j * stride]
    for a in range(window):
        for b in range(window):
            best = max(best, x[c, i * stride + a, j * stride + b])
    out[c, i, j] = best


@job(lambda: ((540, 960, 3), [zeros(540, 960, 3, dtype=u8), ints(256, 1080, 1920, 3, dtype=u8)], 0))
def halve_rgb(i, j, c, out, image):
    total = i32(2)
    for a in range(2):
        for b in range(2):
            total += image[2 * i + a, 2 * j + b, c]
    out[i, j, c] = total // 4


# A luma that is nearly halfway between two levels may round either way.
@job(lambda: ((1201, 1799), [zeros(1201, 1799, dtype=u8), ints(256, 1201, 1799, 3, dtype=u8)], 1e-3))
def greyscale(i, j, out, image):
    out[i, j] = u8(0.299 * image[i, j, 0] + 0.587 * image[i, j, 1] + 0.114 * image[i, j, 2] + 0.5)


@job(lambda: ((150, 150, 24), [zeros(150, 150, 24), rand(299, 299, 24), rand(3, 3, 24) - 0.4], 1e-5))
def depthwise_strided(i, j, c, out, x, weights):
    total = f32(0)
    for a in range(weights.shape[0]):
        for b in range(weights.shape[1]):
            row, column = 2 * i + a - 1, 2 * j + b - 1
            if 0 <= row < x.shape[0] and 0 <= column < x.shape[1]:
                total += x[row, column, c] * weights[a, b, c]
    out[i, j, c] = max(total, 0.0)


def nv12_frame(height, width):
    return ints(256, height, width, dtype=u8), ints(256, height // 2, width, dtype=u8, seed=3)


@job(lambda: ((256, 14, 14), [zeros(256, 14, 14), rand(256, 100, 75)], 1e-5))
def adaptive_average_pool(channel, oy, ox, pooled, features):
    in_h, in_w = features.shape[1], features.shape[2]
    out_h, out_w = pooled.shape[1], pooled.shape[2]
    top, bottom = oy * in_h // out_h, ((oy + 1) * in_h + out_h - 1) // out_h
    left, right = ox * in_w // out_w, ((ox + 1) * in_w + out_w - 1) // out_w
    acc = f32(0.0)
    for y in range(top, bottom):
        for x in range(left, right):
            acc += features[channel, y, x]
    pooled[channel, oy, ox] = acc / ((bottom - top) * (right - left))


@helper
def to_byte(value):
    return u8(max(0, min(255, value)))


@job(lambda: ((720, 1280), [zeros(720, 1280, 3, dtype=u8), *nv12_frame(720, 1280)], 0))
def nv12_to_rgb(y, x, rgb, luma, chroma):
    """BT.601 in fixed point. Each 2 by 2 block of pixels shares a pair of chroma bytes."""
    c = i32(luma[y, x]) - 16
    d = i32(chroma[y // 2, (x // 2) * 2]) - 128
    e = i32(chroma[y // 2, (x // 2) * 2 + 1]) - 128
    rgb[y, x, 0] = to_byte((298 * c + 409 * e + 128) >> 8)
    rgb[y, x, 1] = to_byte((298 * c - 100 * d - 208 * e + 128) >> 8)
    rgb[y, x, 2] = to_byte((298 * c + 516 * d + 128) >> 8)
