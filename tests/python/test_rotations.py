"""`pk.Quaternion` and `pk.Transform`, against matrices from Rodrigues's formula."""

import functools

import numpy as np
import pykern as pk
from numpy.testing import assert_allclose
from pykern import Quaternion, Transform, f32, vec3

near = functools.partial(assert_allclose, rtol=0, atol=5e-6)
RNG = np.random.default_rng(0)
#: The half turns take each branch of `from_matrix`.
TURNS = [*((axis, np.pi) for axis in np.eye(3) + 0.1), ((0, 0, 2), 0), ((1, 0, 0), 1e-4)]
TURNS += zip(RNG.normal(size=(6, 3)), RNG.uniform(-6, 6, 6), strict=True)


def rodrigues(axis, angle):
    cross = np.cross(np.eye(3), axis / np.linalg.norm(axis))
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def test_quaternions_turn_as_matrices_do():
    p, first, v = Quaternion.from_axis_angle((1, 2, 3), 1), rodrigues((1, 2, 3), 1), (0.3, -1, 0.5)
    for axis, angle in TURNS:
        q, m = Quaternion.from_axis_angle(axis, angle), rodrigues(axis, angle)
        near(q.to_matrix(), m)
        near(q.rotate(v), m @ v)
        near((p * q).to_matrix(), first @ m)
        near(Quaternion.from_matrix(m).to_matrix(), m)
        near(rodrigues(*q.to_axis_angle()), m)
        near((q * 3).inverse() * (f32(3) * q), Quaternion.identity())
        near((q + q - -q).normalized(), q)
        shorter = (angle + np.pi) % (2 * np.pi) - np.pi
        if angle != np.pi:
            near(p.slerp(p * q, 0.25).to_matrix(), first @ rodrigues(axis, shorter / 4))
    assert {*map(type, Quaternion(0.0, 0.6, 0.0, 0.8) * p)} == {f32} and type(p.rotate(v)) is vec3
    assert Quaternion.from_axis_angle(vec3(0), 1) == (0, 0, 0, 1)


def test_transforms_move_as_matrices_do():
    a, b = (Transform(vec3(axis), Quaternion.from_axis_angle(axis[::-1], angle)) for axis, angle in TURNS[-2:])
    m, point = np.eye(4), np.array((0.3, -1, 0.5, 1))
    m[:3, :3], m[:3, 3] = a.rotation.to_matrix(), a.translation
    near(a.to_matrix(), m)
    near(a.apply(point[:3]), (m @ point)[:3])
    near(a.rotate(point[:3]), m[:3, :3] @ point[:3])
    near((a * b).to_matrix(), m @ b.to_matrix())
    near(a.inverse().to_matrix(), np.linalg.inv(m))
    near((Transform.from_matrix(m) * Transform.identity()).to_matrix(), m)
    assert pk.dtype(Transform).itemsize == 28


def moves(body, point, out):
    q = Quaternion.from_axis_angle(point, point.x * 4)
    spun = (body.rotation + 0.05 * Quaternion(*point, 0) * body.rotation).normalized()
    both = body * Transform(point, q.slerp(spun, 0.3).inverse()).inverse()
    axis, angle = Transform.from_matrix(both.to_matrix()).rotation.to_axis_angle()
    out[0], out[1], out[2] = both.apply(point), axis * angle, Transform.identity().rotate((-q - q).to_matrix()[0])
    return both


@pk.kernel
def move_all(bodies: pk.Array[Transform], points: pk.Array[vec3], out: pk.Array2D[vec3]):
    i = pk.global_id(0)
    bodies[i] = moves(bodies[i], points[i], out[i])


def test_kernels_give_what_the_host_does(backend):
    points = np.random.default_rng(1).uniform(-1, 1, (len(TURNS), 3)).astype(f32)
    given = [
        Transform(point[::-1], Quaternion.from_axis_angle(*turn)) for point, turn in zip(points, TURNS, strict=True)
    ]
    want = np.zeros((len(points), 3, 3), f32)
    moved = np.array(list(map(moves, given, map(vec3, points), want)), pk.dtype(Transform))
    for place in (backend, "python"):
        bodies, out = np.array(given, pk.dtype(Transform)), np.zeros_like(want)
        move_all(bodies, points, out, backend=place)
        assert_allclose(out, want, atol=2e-5)
        near(bodies.view(f32), moved.view(f32))
