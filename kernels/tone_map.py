"""Reinhard's tone mapping and gamma correction, from linear light to bytes.

pykern run kernels/tone_map.py pixels=zeros:1000 light=linspace:0,8,1000 exposure=1.5
"""

from pykern import Array, f32, global_id, kernel, u8

GAMMA = 2.2
WHITE = 4.0


@kernel
def tone_map(pixels: Array[u8], light: Array[f32], exposure: f32):
    i = global_id(0)
    exposed = exposure * light[i]
    mapped = exposed * (1 + exposed / (WHITE * WHITE)) / (1 + exposed)
    pixels[i] = int(255 * min(mapped, 1) ** (1 / GAMMA) + 0.5)
