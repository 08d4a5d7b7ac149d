"""The textbook discretisation of `_peers`, with each step solved by PETSc's `vinewtonrsls`.

This runs in PETSc's own environment: `python _petsc.py N STEPS GRADING` prints the risk and seconds as JSON.
"""

import json
import sys
import time
from statistics import NormalDist

import numpy as np
from petsc4py import PETSc

COST, HORIZON = 0.05, 1.0


def solve(n, steps, grading, preconditioner):
    pi = np.arange(1, n) / n
    normal, size = NormalDist(), n - 1
    times = HORIZON * (1 - np.linspace(0, 1, steps + 1) ** grading)
    variance = np.array([normal.pdf(normal.inv_cdf(p)) for p in pi]) ** 2 * n * n / 2
    columns = (np.arange(size)[:, None] + [-1, 0, 1]).astype(PETSc.IntType).ravel()[1:-1]
    starts = np.clip(3 * np.arange(size + 1) - 1, 0, columns.size).astype(PETSc.IntType)
    entries, identity = np.zeros((size, 3)), np.array([0.0, 1.0, 0.0])
    matrix = PETSc.Mat().createAIJ((size, size), csr=(starts, columns, np.ones(columns.size)))
    payoff, floor, value, rhs, residual = (matrix.createVecRight() for _ in range(5))
    payoff.array[:] = value.array[:] = np.minimum(pi, 1 - pi)
    floor.set(PETSc.NINFINITY)

    snes = PETSc.SNES().create()
    snes.setType("vinewtonrsls")
    snes.setFunction(lambda _, x, out: matrix.multAdd(x, rhs, out), residual)
    snes.setJacobian(lambda *_: None, matrix)
    snes.setVariableBounds(floor, payoff)
    snes.setTolerances(atol=1e-12, rtol=1e-8, max_it=n)
    snes.ksp.setType("preonly")
    snes.ksp.pc.setType(preconditioner)
    PETSc.Options()["snes_linesearch_type"] = "basic"
    PETSc.Options()["pc_factor_mat_ordering_type"] = "natural"
    snes.setFromOptions()
    snes.setErrorIfNotConverged(True)

    start = time.perf_counter()
    for step in range(steps):
        t, dt, theta = times[step + 1], times[step] - times[step + 1], 1.0 if step < 2 else 0.5
        diffusion = variance * dt
        old = value.array_r
        curvature = np.convolve(old, [1, -2, 1], "same")
        rhs.array[:] = -(old + (1 - theta) / (1 + t + dt) * diffusion * curvature + COST * dt)
        np.add(identity, np.outer(theta / (1 + t) * diffusion, [-1, 2, -1]), out=entries)
        matrix.setValuesCSR(starts, columns, entries.ravel()[1:-1])
        matrix.assemble()
        snes.solve(None, value)
    return {"risk": value.array_r[n // 2 - 1], "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    # On a tridiagonal matrix the incomplete factorisation is exact, and may be the faster.
    runs = [solve(*map(int, sys.argv[1:]), preconditioner) for preconditioner in ("lu", "ilu") * 2]
    print(json.dumps(min(runs, key=lambda run: run["seconds"])))
