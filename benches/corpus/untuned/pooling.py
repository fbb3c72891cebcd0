"""Pooling and strided images."""

from words import f32, helper, i32, ints, job, rand, u8, zeros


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
