"""The functions of `numba.cuda.random`, which give Numba's numbers.

The generator is Blackman and Vigna's xoroshiro128+, with the rotations and the shift that it had in 2016.
"""

import math

from pykern import f32, f64, u64


def init_xoroshiro128p_state(states, index, seed):
    """Both words are the first result of SplitMix64."""
    mixed = u64(seed) + 0x9E3779B97F4A7C15
    for shift, factor in ((30, u64(0xBF58476D1CE4E5B9)), (27, u64(0x94D049BB133111EB))):
        mixed = (mixed ^ mixed >> shift) * factor
    states.s0[index] = states.s1[index] = mixed ^ mixed >> 31


def stepped(first, second):
    both = first ^ second
    return (first << 55 | first >> 9) ^ both ^ both << 14, both << 36 | both >> 28


def xoroshiro128p_next(states, index):
    first, second = states.s0[index], states.s1[index]
    states.s0[index], states.s1[index] = stepped(first, second)
    return first + second


def xoroshiro128p_jump(states, index):
    """Goes 2^64 steps on, as a sum of the next 128 states that a polynomial picks."""
    first, second = states.s0[index], states.s1[index]
    first_sum = second_sum = u64(0)
    for coefficients in (u64(0xBEAC0467EBA5FACB), u64(0xD86B048B86AA9922)):
        for power in range(64):
            if coefficients >> power & 1:
                first_sum, second_sum = first_sum ^ first, second_sum ^ second
            first, second = stepped(first, second)
    states.s0[index], states.s1[index] = first_sum, second_sum


def xoroshiro128p_uniform_float64(states, index):
    return f64(xoroshiro128p_next(states, index) >> 11) * 2.0**-53


def xoroshiro128p_uniform_float32(states, index):
    return f32(xoroshiro128p_uniform_float64(states, index))


def box_muller(states, index, kind):
    """Both precisions start from 32-bit numbers, as Numba's do."""
    radius = math.sqrt(kind(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(kind(math.tau) * xoroshiro128p_uniform_float32(states, index))


def xoroshiro128p_normal_float32(states, index):
    return box_muller(states, index, f32)


def xoroshiro128p_normal_float64(states, index):
    return box_muller(states, index, f64)
