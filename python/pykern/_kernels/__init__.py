"""Kernels and CPU functions: what the decorators make, and what a program calls."""
