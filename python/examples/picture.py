"""Writes a PNG, so that the examples need only NumPy."""

import struct
import zlib
from pathlib import Path

import numpy as np

_COLOURS = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])


def save(path: str, shades: np.ndarray) -> None:
    """Shades run from 0, black, through red to 1, pale yellow."""
    stops = np.linspace(0, 1, len(_COLOURS))
    _write(path, np.dstack([np.interp(shades, stops, channel) for channel in _COLOURS.T]))


def save_light(path: str, light: np.ndarray) -> None:
    """Each pixel has an amount of red, green and blue light, from 0 to 1."""
    _write(path, 255 * light.clip(0, 1) ** (1 / 2.2))


def save_points(path: str, points: np.ndarray, colours: np.ndarray, width: int = 720, radius: int = 3) -> None:
    """Draws a dot for each point in space, where y is up. The view is from the front and a little above."""
    x, y, z = points.reshape(-1, 3).T
    across, down, near = x, 0.42 * z - 0.91 * y, 0.91 * z + 0.42 * y
    scale, margin = 0.9 * width / np.ptp(across), width // 20
    rows, columns = (((axis - axis.min()) * scale).astype(int) + margin for axis in (down, across))
    # Each pixel keeps the nearest of the points that cover it, by its place in this order.
    order = np.argsort(near)
    seen = np.full((rows.max() + margin, width), -1)
    for a, b in np.argwhere(np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius) - radius:
        np.maximum.at(seen, (rows[order] + a, columns[order] + b), np.arange(len(order)))
    depth = np.where(seen < 0, near.min(), near[order][seen]) * scale
    # A pixel is shaded by those that stand in front of it, and most by those toward the top left.
    around = [(a, b) for a in range(-15, 10, 3) for b in range(-15, 10, 3) if a or b]
    shade = np.mean([((np.roll(depth, (-a, -b), (0, 1)) - depth) / np.hypot(a, b)).clip(0, 1) for a, b in around], 0)
    lit = colours.reshape(-1, 3)[order][seen] * np.exp(-3 * shade)[..., None]
    save_light(path, np.where(seen[..., None] < 0, (0.01, 0.015, 0.03), lit))


def _write(path: str, pixels: np.ndarray) -> None:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels.astype(np.uint8)))
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b""))
    print(f"wrote {path}")
