#!/usr/bin/env python3
"""Times PyAMG's smoothed aggregation on the cantilevers of bench/linalg/multigrid.cpp. Needs pyamg.

Usage: time_pyamg.py [PATTERN], where the pattern picks rows by name.
Compare with: scripts/bench linalg --benchmark_filter=^multigrid
"""

import itertools
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyamg
import scipy.sparse

Material = Callable[[Any, Any, Any], Any]
CORNERS = list(itertools.product((0, 1), repeat=3))
TOLERANCE = 1e-8


def homogeneous(x: Any, _y: Any, _z: Any) -> Any:
    return np.ones(x.shape)


def graded(x: Any, y: Any, z: Any) -> Any:
    wave = np.sin(0.45 * x) * np.cos(0.4 * y) + np.sin(0.4 * y) * np.cos(0.5 * z) + np.sin(0.5 * z) * np.cos(0.45 * x)
    return 1e-6 + np.clip(0.5 + 1.5 * wave, 0, 1) ** 3


def lattice(x: Any, y: Any, z: Any) -> Any:
    return np.where(sum(axis % 7 < 2 for axis in (x, y, z)) >= 2, 1, 1e-6)


def coupling(a: tuple[int, ...], b: tuple[int, ...], unknowns: int) -> Any:
    """The block between two corners of a unit cube, as in tests/support/solids.hpp."""
    integrals = np.ones((3, 3))  # of the derivative of a's shape function along i, times b's along j
    for i, j, axis in itertools.product(range(3), repeat=3):
        if axis in (i, j):
            integrals[i, j] *= (2 * a[axis] - 1 if axis == i else 0.5) * (2 * b[axis] - 1 if axis == j else 0.5)
        else:
            integrals[i, j] *= 1 / 3 if a[axis] == b[axis] else 1 / 6
    diffusion = np.trace(integrals) * np.eye(unknowns)
    return diffusion if unknowns == 1 else diffusion + 1.5 * integrals + integrals.T


def cantilever(side: int, unknowns: int, material: Material) -> tuple[Any, Any]:
    """The matrix and the points of the nodes that are not held."""
    shape = (2 * side + 1, side + 1, side + 1)
    cells = np.indices((2 * side, side, side)).reshape(3, -1)
    stiffness = material(*cells)
    nodes = {corner: np.ravel_multi_index(cells + np.array(corner)[:, None], shape) for corner in CORNERS}
    count, held = int(np.prod(shape)), (side + 1) ** 2

    def part(a: tuple[int, ...], b: tuple[int, ...]) -> Any:
        weights = scipy.sparse.csr_matrix((stiffness, (nodes[a], nodes[b])), shape=(count, count))[held:, held:]
        blocks = weights.data[:, None, None] * coupling(a, b, unknowns)
        return scipy.sparse.bsr_matrix(
            (blocks, weights.indices, weights.indptr), shape=(unknowns * (count - held),) * 2
        )

    matrix = sum(sum(part(a, b) for b in CORNERS) for a in CORNERS)
    return matrix, np.indices(shape).reshape(3, -1).T[held:]


def rigid_body_modes(points: Any) -> Any:
    translations = [np.broadcast_to(axis, points.shape) for axis in np.eye(3)]
    rotations = [np.cross(axis, points - points.mean(axis=0)) for axis in np.eye(3)]
    return np.column_stack([mode.ravel() for mode in translations + rotations])


def report(name: str, matrix: Any, points: Any) -> None:
    unknowns = matrix.blocksize[0]
    modes = rigid_body_modes(points) if unknowns == 3 else None
    matrix = matrix if unknowns == 3 else matrix.tocsr()
    load = np.zeros(matrix.shape[0])
    load[unknowns - 1 :: unknowns] = -matrix.diagonal()[unknowns - 1 :: unknowns]
    start = time.perf_counter()
    hierarchy = pyamg.smoothed_aggregation_solver(matrix, B=modes)
    prepared = time.perf_counter()
    residuals: list[float] = []
    x = hierarchy.solve(load, tol=TOLERANCE, maxiter=1000, accel="cg", residuals=residuals)
    solved = time.perf_counter()
    check = np.linalg.norm(load - matrix @ x) / np.linalg.norm(load)
    times = f"prepare {prepared - start:.3f} s solve {solved - prepared:.3f} s"
    print(f"{name} {times} steps={len(residuals) - 1} check={check:.2g}", flush=True)


def main(pattern: str = "") -> None:
    for material in (homogeneous, graded, lattice):
        for problem, unknowns, sides in (("elasticity", 3, (11, 25, 54)), ("diffusion", 1, (16, 36, 79))):
            for side in sides:
                name = f"multigrid/{problem}/{material.__name__}/{side}/pyamg"
                if re.search(pattern, name):
                    report(name, *cantilever(side, unknowns, material))


if __name__ == "__main__":
    main(*sys.argv[1:])
