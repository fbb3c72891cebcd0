"""Particles that fall, and bounce off the floor.

pykern run kernels/bounce.py particles=random:1000 gravity=0,-9.8,0 dt=0.01
"""

from typing import NamedTuple

from pykern import Array, f32, global_id, kernel, vec3

RESTITUTION = 0.8


class Particle(NamedTuple):
    position: vec3
    velocity: vec3


@kernel
def bounce(particles: Array[Particle], gravity: vec3, dt: f32):
    i = global_id(0)
    p = particles[i]
    velocity = p.velocity + dt * gravity
    position = p.position + dt * velocity
    if position.y < 0:
        position.y = -position.y
        velocity.y *= -RESTITUTION
    particles[i] = Particle(position, velocity)
