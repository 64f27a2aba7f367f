#!/usr/bin/env python3
"""Times Taichi's CPU back end on three rows of bench/kernels and on the step of examples/mpm. Needs taichi.

Compare with: scripts/bench kernels 'heat/300|springs/sorted|histogram_bytes'
         and: scripts/bench particles --benchmark_filter='^mpm/98304'
"""

import time
from collections.abc import Callable

import numpy as np
import taichi as ti

# Taichi reads a kernel's annotations as its own types, and refuses `-> None`. So each kernel is a closure that takes
# nothing and returns a number.


def report(name: str, action: Callable[[], object]) -> None:
    def seconds() -> float:
        start = time.perf_counter()
        action()
        ti.sync()
        return time.perf_counter() - start

    seconds()  # compiles it
    print(f"{name}/taichi {1000 * min(seconds() for _ in range(9)):.2f} ms")


def heat(side: int = 300) -> None:
    u, v = (ti.field(ti.f32, (side,) * 3) for _ in range(2))
    u.from_numpy(np.random.default_rng(1).random((side,) * 3, dtype=np.float32))

    @ti.kernel
    def step() -> int:
        for i, j, k in ti.ndrange((1, side - 1), (1, side - 1), (1, side - 1)):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k] + u[i, j, k - 1] + u[i, j, k + 1]
            v[i, j, k] = u[i, j, k] + 0.1 * (around - 6 * u[i, j, k])
        return 0

    report("heat", step)


def springs(side: int = 400) -> None:
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    ends = (nodes + np.array([0, 1, 0, side, 1, side], dtype=np.int32)).reshape(-1, 2)
    crumples = np.random.default_rng(1).uniform(-0.3, 0.3, (side * side, 3))
    points = np.indices((side, side, 1)).reshape(3, -1).T + crumples
    x, force = (ti.Vector.field(3, ti.f32, side * side) for _ in range(2))
    edges = ti.Vector.field(2, ti.i32, len(ends))
    x.from_numpy(points.astype(np.float32))
    edges.from_numpy(ends)

    @ti.kernel
    def pull() -> int:
        for n in force:
            force[n] = ti.Vector.zero(ti.f32, 3)
        for e in edges:
            a, b = edges[e]
            d = x[b] - x[a]
            f = d * (5 - 4 / d.norm())
            force[a] += f
            force[b] -= f
        return 0

    report("springs", pull)


def histogram(count: int = 2_000_000, bins: int = 256) -> None:
    values, counts = ti.field(ti.u8, count), ti.field(ti.i32, bins)
    values.from_numpy(np.random.default_rng(1).integers(bins, size=count, dtype=np.uint8))

    @ti.kernel
    def tally() -> int:
        for n in counts:
            counts[n] = 0
        for n in values:
            counts[ti.i32(values[n])] += 1
        return 0

    report("histogram", tally)


def mpm() -> None:
    """Three spinning cubes of 32^3 particles, sorted by block, on a dense grid that just holds them."""
    dx, dt, shear, lame = 1 / 64, 4e-4, 2e4, 3e4
    volume = (dx / 2) ** 3
    mass = 1000 * volume
    cube = (np.indices((32,) * 3).reshape(3, -1).T + np.random.default_rng(1).random((32**3, 3))) * dx / 2
    points = np.concatenate([cube + [0.1 + 0.3 * k, 0.1, 0.1] for k in range(3)])
    points = points[np.lexsort(((points / dx - 0.5) // 4).T[::-1])]
    x, v = (ti.Vector.field(3, ti.f32, len(points)) for _ in range(2))
    c, f = (ti.Matrix.field(3, 3, ti.f32, len(points)) for _ in range(2))
    x.from_numpy(points.astype(np.float32))
    v.from_numpy(np.cross([0, 0, 3], np.tile(cube - 0.125, (3, 1))).astype(np.float32))
    f.from_numpy(np.tile(np.eye(3, dtype=np.float32), (len(points), 1, 1)))
    weight, motion = ti.field(ti.f32, (72, 32, 32)), ti.Vector.field(3, ti.f32, (72, 32, 32))

    @ti.kernel
    def step() -> int:
        for p in ti.grouped(weight):
            weight[p], motion[p] = 0, ti.Vector.zero(ti.f32, 3)
        for n in x:
            base = ti.floor(x[n] / dx - 0.5, int)
            d = x[n] / dx - base
            w = [0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2]
            rotation, _ = ti.polar_decompose(f[n])
            size = f[n].determinant()
            stress = 2 * shear * (f[n] - rotation) @ f[n].transpose()
            stress += lame * (size - 1) * size * ti.Matrix.identity(ti.f32, 3)
            affine = mass * dx * c[n] - 4 / dx * dt * volume * stress
            for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
                share = w[o[0]][0] * w[o[1]][1] * w[o[2]][2]
                weight[base + o] += share * mass
                motion[base + o] += share * (mass * v[n] + affine @ (o - d))
        for p in ti.grouped(weight):
            if weight[p] > 0:
                motion[p] = motion[p] / weight[p] - ti.Vector([0, 9.8 * dt, 0])
        for n in x:
            base = ti.floor(x[n] / dx - 0.5, int)
            d = x[n] / dx - base
            w = [0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2]
            velocity, gradient = ti.Vector.zero(ti.f32, 3), ti.Matrix.zero(ti.f32, 3, 3)
            for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
                part = w[o[0]][0] * w[o[1]][1] * w[o[2]][2] * motion[base + o]
                velocity += part
                gradient += 4 / dx * part.outer_product(o - d)
            v[n], c[n] = velocity, gradient
            x[n] += dt * velocity
            f[n] += dt * gradient @ f[n]
        return 0

    report("mpm", step)


if __name__ == "__main__":
    ti.init(arch=ti.cpu, offline_cache=False, log_level=ti.ERROR)
    for workload in (heat, springs, histogram, mpm):
        workload()
