"""Compiles kernels with numba."""

import os

CHECKED = os.environ.get("LUXKIT_CHECKED", "0") not in ("", "0")
"""Whether compiled kernels check every index, at some cost in speed."""
