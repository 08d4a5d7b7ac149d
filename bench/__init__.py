"""Benchmarks: `python -m bench [topics]`, from the root of a clone.

A topic is a module here with a `run()` that returns or yields tables. Its docstring is its heading.
"""

import os

# Set before numpy loads, so that every side of every comparison has one thread.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
