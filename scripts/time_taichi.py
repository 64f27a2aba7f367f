#!/usr/bin/env python3
"""Times Taichi's CPU back end on the stencil and scatter of bench/grids, with the same layout. Needs taichi.

Compare with: scripts/bench grids --benchmark_filter='^(stencil|scatter).*lacuna'
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import taichi as ti

MIDDLE = 512
SHAPES = {"shell": (396, 404), "ball": (0, 160)}
POOL_RADIUS = 80

# Taichi reads a kernel's annotations as its own types, and refuses `-> None`. So each kernel is a closure that takes
# nothing and returns a number.


def new_grid() -> tuple[Any, Any, Any]:
    """Gives the top node and two fields, in a fresh runtime."""
    ti.init(arch=ti.cpu, offline_cache=False, log_level=ti.ERROR)
    u, v = ti.field(ti.f32), ti.field(ti.f32)
    top = ti.root.pointer(ti.ijk, 8)
    top.pointer(ti.ijk, 16).bitmasked(ti.ijk, 8).place(u, v)
    return top, u, v


def report(name: str, action: Callable[[], object], field: Any) -> None:
    @ti.kernel
    def total() -> ti.f64:
        result = ti.f64(0.0)
        for p in ti.grouped(field):
            result += ti.f64(field[p])
        return result

    def seconds() -> float:
        start = time.perf_counter()
        action()
        ti.sync()
        return time.perf_counter() - start

    seconds()  # compiles it
    print(f"{name}/taichi {1000 * statistics.median(seconds() for _ in range(3)):.1f} ms sum={total():.6g}")


def stencil(name: str, inner: int, outer: int) -> None:
    _, u, v = new_grid()
    span = (MIDDLE - outer, MIDDLE + outer)

    @ti.kernel
    def fill() -> int:
        for i, j, k in ti.ndrange(span, span, span):
            if inner**2 <= (ti.Vector([i, j, k]) - MIDDLE).norm_sqr() < outer**2:
                u[i, j, k] = (7 * i + 13 * j + 29 * k) % 64 / 64
        return 0

    @ti.kernel
    def diffuse() -> int:
        for i, j, k in u:
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k] + u[i, j, k - 1] + u[i, j, k + 1]
            v[i, j, k] = u[i, j, k] + 0.1 * (around - 6 * u[i, j, k])
        return 0

    fill()
    report(f"stencil/{name}", diffuse, v)


def pool_particles() -> npt.NDArray[np.float32]:
    """Eight in each cell of a ball, row by row."""
    cells = np.indices((2 * POOL_RADIUS,) * 3).reshape(3, -1).T - POOL_RADIUS
    cells = cells[(cells**2).sum(axis=1) < POOL_RADIUS**2] + MIDDLE
    octants = np.indices((2, 2, 2)).reshape(3, -1).T / 2
    corners = (cells[:, None, :] + octants).reshape(-1, 3)
    return np.asarray(corners + np.random.default_rng(1).integers(256, size=corners.shape) / 512, dtype=np.float32)


def scatter() -> None:
    top, mass, _ = new_grid()
    particles = pool_particles()
    positions = ti.Vector.field(3, ti.f32, len(particles))
    positions.from_numpy(particles)

    @ti.kernel
    def splat() -> int:
        for n in positions:
            base = ti.floor(positions[n] - 0.5, int)
            d = positions[n] - base
            w = [0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2]
            for i, j, k in ti.static(ti.ndrange(3, 3, 3)):
                mass[base + ti.Vector([i, j, k])] += w[i][0] * w[j][1] * w[k][2]
        return 0

    report("scatter/rows", lambda: (top.deactivate_all(), splat()), mass)


if __name__ == "__main__":
    for shape, radii in SHAPES.items():
        stencil(shape, *radii)
    scatter()
