"""`pk.Quaternion` and `pk.Transform`. The compiler and the host run this same text, so it converts by hand."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from pykern import f32, mat3, mat4, vec3, vec4


class Quaternion(NamedTuple):
    """`w + xi + yj + zk`, with the real part last. One of unit length is a rotation, and `p * q` turns by `q` first."""

    x: f32
    y: f32
    z: f32
    w: f32

    @staticmethod
    def identity() -> Quaternion:
        """The rotation that leaves everything in place."""
        return _quaternion(vec4(0, 0, 0, 1))

    @staticmethod
    def from_axis_angle(axis: vec3, angle: f32) -> Quaternion:
        """A right-handed turn, in radians, about an axis of any length. An axis of zero gives the identity."""
        axis, half = vec3(axis), f32(angle) / 2
        length = np.sqrt(_dot(axis, axis))
        if length == 0:
            return Quaternion.identity()
        return _quaternion(vec4(axis / length * np.sin(half), np.cos(half)))

    @staticmethod
    def from_matrix(matrix: mat3) -> Quaternion:
        """The rotation that a matrix makes as `matrix @ v`."""
        m = mat3(matrix)
        # Each of these is a multiple of the answer. The one with the largest factor has the least error.
        if np.trace(m) >= max(m[0, 0], m[1, 1], m[2, 2]):
            parts = vec4(m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1], 1 + np.trace(m))
        elif m[0, 0] >= max(m[1, 1], m[2, 2]):
            parts = vec4(1 + m[0, 0] - m[1, 1] - m[2, 2], m[0, 1] + m[1, 0], m[0, 2] + m[2, 0], m[2, 1] - m[1, 2])
        elif m[1, 1] >= m[2, 2]:
            parts = vec4(m[0, 1] + m[1, 0], 1 - m[0, 0] + m[1, 1] - m[2, 2], m[1, 2] + m[2, 1], m[0, 2] - m[2, 0])
        else:
            parts = vec4(m[0, 2] + m[2, 0], m[1, 2] + m[2, 1], 1 - m[0, 0] - m[1, 1] + m[2, 2], m[1, 0] - m[0, 1])
        return _quaternion(parts).normalized()

    def to_axis_angle(self) -> tuple[vec3, f32]:
        """A unit axis, and an angle from 0 to pi. The identity's axis is x."""
        parts = _parts(self) if self.w >= 0 else -_parts(self)
        sine = np.sqrt(_dot(parts[:3], parts[:3]))
        return vec3(1, 0, 0) if sine == 0 else parts[:3] / sine, 2 * np.arctan2(sine, parts.w)

    def to_matrix(self) -> mat3:
        """The matrix of a rotation, for which `matrix @ v` is `self.rotate(v)`."""
        x, y, z, w = _parts(self)
        return mat3(
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
            (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
        )

    def rotate(self, vector: vec3) -> vec3:
        """The vector, turned by a rotation."""
        parts, vector = _parts(self), vec3(vector)
        twice = 2 * np.cross(parts[:3], vector)
        return vector + parts.w * twice + np.cross(parts[:3], twice)

    def conjugate(self) -> Quaternion:
        """For a rotation, this is the opposite one."""
        return _quaternion(_parts(self) * vec4(-1, -1, -1, 1))

    def inverse(self) -> Quaternion:
        """The quaternion whose product with this is the identity."""
        return self.conjugate() / self.dot(self)

    def dot(self, other: Quaternion) -> f32:
        """The sum of the products of their four parts."""
        return _dot(_parts(self), _parts(other))

    def norm(self) -> f32:
        """Its length."""
        return f32(np.sqrt(self.dot(self)))

    def normalized(self) -> Quaternion:
        """The rotation that it is a multiple of."""
        return self / self.norm()

    def slerp(self, other: Quaternion, fraction: f32) -> Quaternion:
        """The rotation that lies this fraction of the shorter way to another, at a steady speed."""
        step = self.conjugate() * other
        axis, angle = step.to_axis_angle()
        return self * Quaternion.from_axis_angle(axis, angle * f32(fraction))

    def __mul__(self, other: Any) -> Quaternion:
        if not isinstance(other, Quaternion):
            return _quaternion(_parts(self) * f32(other))
        p, q = _parts(self), _parts(other)
        return _quaternion(vec4(p.w * q[:3] + q.w * p[:3] + np.cross(p[:3], q[:3]), p.w * q.w - _dot(p[:3], q[:3])))

    def __rmul__(self, factor: Any) -> Quaternion:
        return _quaternion(_parts(self) * f32(factor))

    def __truediv__(self, divisor: f32) -> Quaternion:
        return _quaternion(_parts(self) / f32(divisor))

    def __add__(self, other: Any) -> Quaternion:
        return _quaternion(_parts(self) + _parts(other))

    def __sub__(self, other: Quaternion) -> Quaternion:
        return _quaternion(_parts(self) - _parts(other))

    def __neg__(self) -> Quaternion:
        return _quaternion(-_parts(self))


class Transform(NamedTuple):
    """A rigid motion: a rotation about the origin, and then a translation. `a * b` moves by `b` first."""

    translation: vec3
    rotation: Quaternion

    @staticmethod
    def identity() -> Transform:
        """The motion that leaves everything in place."""
        return Transform(vec3(), Quaternion.identity())

    @staticmethod
    def from_matrix(matrix: mat4) -> Transform:
        """The motion that a matrix makes as `matrix @ vec4(point, 1)`."""
        m = mat4(matrix)
        return Transform(vec3(m[:3, 3]), Quaternion.from_matrix(m[:3, :3]))

    def to_matrix(self) -> mat4:
        """The matrix for which `matrix @ vec4(point, 1)` starts with `self.apply(point)`."""
        m, t = self.rotation.to_matrix(), self.translation
        return mat4(vec4(m[0], t.x), vec4(m[1], t.y), vec4(m[2], t.z), vec4(0, 0, 0, 1))

    def apply(self, point: vec3) -> vec3:
        """Where it takes a point."""
        return self.rotation.rotate(point) + self.translation

    def rotate(self, vector: vec3) -> vec3:
        """Where it takes a direction, which no translation changes."""
        return self.rotation.rotate(vector)

    def inverse(self) -> Transform:
        """The motion that undoes it."""
        back = self.rotation.conjugate()
        return Transform(-back.rotate(self.translation), back)

    def __mul__(self, other: Transform) -> Transform:  # type: ignore[override]
        return Transform(self.apply(other.translation), self.rotation * other.rotation)


def _dot(p: Any, q: Any) -> f32:
    # On the host, `@` would round as BLAS chooses.
    return f32((p * q).sum())


def _parts(q: Quaternion) -> vec4:
    return vec4(q.x, q.y, q.z, q.w)


def _quaternion(parts: vec4) -> Quaternion:
    return Quaternion(parts.x, parts.y, parts.z, parts.w)
