"""`python/examples/path_tracer.py` in Warp, with its own random numbers."""

from itertools import count

import path_tracer
import warp as wp
from path_tracer import BOUNCES, GLASS_INDEX, Surface

EYE, HORIZON, ZENITH = (wp.vec3(*v) for v in (path_tracer.EYE, path_tracer.HORIZON, path_tracer.ZENITH))
PAINT, METAL, GLASS, LAMP = map(int, Surface)


@wp.struct
class Sphere:
    centre: wp.vec3
    radius: float
    colour: wp.vec3
    surface: int


@wp.func
def distance_to(sphere: Sphere, origin: wp.vec3, direction: wp.vec3) -> float:
    way = sphere.centre - origin
    middle = wp.dot(way, direction)
    square = middle * middle - wp.length_sq(way) + sphere.radius * sphere.radius
    if square <= 0.0:
        return -1.0
    half = wp.sqrt(square)
    return wp.where(middle - half > 0.01, middle - half, middle + half)


@wp.func
def bounce(sphere: Sphere, point: wp.vec3, direction: wp.vec3, chance: float, angle: float) -> wp.vec3:
    normal = wp.normalize(point - sphere.centre)
    cosine = wp.dot(direction, normal)
    if sphere.surface == PAINT:
        z = 2.0 * chance - 1.0
        r = wp.sqrt(1.0 - z * z)
        return wp.normalize(normal + 0.999 * wp.vec3(r * wp.cos(angle), r * wp.sin(angle), z))
    m = 1.0 - wp.abs(cosine)
    if sphere.surface == GLASS and chance > 0.04 + 0.96 * m * m * m * m * m:
        along = (direction - cosine * normal) * wp.where(cosine > 0.0, GLASS_INDEX, 1.0 / GLASS_INDEX)
        if wp.length_sq(along) < 1.0:
            return along + wp.sign(cosine) * wp.sqrt(1.0 - wp.length_sq(along)) * normal
    return direction - 2.0 * cosine * normal


@wp.func
def trace(spheres: wp.array(dtype=Sphere), origin: wp.vec3, direction: wp.vec3, state: wp.uint32) -> wp.vec3:
    tint = wp.vec3(1.0)
    for _bounce in range(BOUNCES):
        nearest = wp.float32(1e30)
        hit = wp.int32(-1)
        for k in range(spheres.shape[0]):
            distance = distance_to(spheres[k], origin, direction)
            if distance > 0.01 and distance < nearest:
                nearest = distance
                hit = k
        if hit < 0:
            return wp.cw_mul(tint, wp.lerp(HORIZON, ZENITH, wp.sqrt(wp.abs(direction.y))))
        sphere = spheres[hit]
        tint = wp.cw_mul(tint, sphere.colour)
        if sphere.surface == LAMP:
            return tint
        origin += nearest * direction
        direction = bounce(sphere, origin, direction, wp.randf(state), wp.tau * wp.randf(state))
    return wp.vec3()


@wp.kernel
def expose(image: wp.array2d(dtype=wp.vec3), spheres: wp.array(dtype=Sphere), frame: int):
    i, j = wp.tid()
    height, width = float(image.shape[0]), float(image.shape[1])
    state = wp.rand_init(frame, i * image.shape[1] + j)
    direction = wp.vec3(float(j) + wp.randf(state) - width / 2.0, height / 3.0 - float(i) - wp.randf(state), -width)
    image[i, j] = wp.lerp(image[i, j], trace(spheres, EYE, wp.normalize(direction), state), 1.0 / float(frame))


def simulate(height, width):
    scene = path_tracer.scene()
    image, spheres = wp.zeros((height, width), dtype=wp.vec3), wp.zeros(len(scene), dtype=Sphere)
    spheres.numpy()[:] = scene
    for frame in count(1):
        wp.launch(expose, image.shape, [image, spheres, frame])
        yield image
