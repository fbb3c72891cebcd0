"""Turns live functions, with the helpers and constants that they reach, into files for the compiler."""
