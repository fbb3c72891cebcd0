"""Writes random kernels, runs each in the oracle and through the command, and shrinks those that differ.

    PYTHONPATH=tests python -m random_programs --seed 0 --count 5000 --configurations c --jobs 2

A program is well typed and free of races, and says only things whose answer is defined bit for bit. It runs with
default settings, and must fault where CPython raises. So any other difference, refusal or crash is a bug. A program
depends on nothing but its seed.
"""
