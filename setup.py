"""Compiles each ext/NAME.pyx into freeboundary._ext.NAME; pyproject.toml has the rest."""

import os
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FREEBOUNDARY_BOUNDSCHECK") == "1"
BUILD = "build/checked" if CHECKED else "build/fast"
# Neither flag changes a result; both let loops with sqrt or a select run in vector registers.
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]

kernels = [
    Extension(
        f"freeboundary._ext.{source.stem}",
        [source.as_posix()],
        depends=[header.as_posix() for header in Path("freeboundary/_ext").glob(f"{source.stem}.pxd")],
        include_dirs=[np.get_include()],
        extra_compile_args=FLAGS,
    )
    for source in sorted(Path("ext").glob("*.pyx"))
]
shared = Extension("freeboundary._ext._shared", [f"{BUILD}/_shared.c"], extra_compile_args=FLAGS)

setup(
    ext_modules=cythonize(
        [*kernels, shared],
        build_dir=BUILD,
        shared_utility_qualified_name=shared.name,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build": {"build_base": BUILD}},
)
