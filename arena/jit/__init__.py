"""Compiles kernels with numba."""
