"""Each rank runs these tests, which compare solves through PETSc with those of one process and of NumPy."""

import gc

import lacuna_sim as lc
import numpy as np
import pytest
from grids import INSIDE, fields
from numpy.testing import assert_allclose

pytest_plugins = "rank_fixtures"


def test_poisson_and_its_gradient_are_those_of_one_process(cluster):
    results = []
    for source, pressure in fields(cluster), fields():
        with lc.Tape() as tape:
            assert lc.solve_poisson(pressure, source, tolerance=1e-12, diagonal=0.5).ok
            loss = lc.sum(pressure * pressure)
        tape.backward(loss)
        results.append([pressure[INSIDE], source.grad[INSIDE]])
    assert_allclose(*results, atol=1e-9)


@lc.kernel
def assemble(builder, numbers):
    for i, j in numbers:
        lc.add_entry(builder, numbers[i, j], numbers[i, j], 2.0)
        if numbers[i - 1, j] >= 0:
            lc.add_entry(builder, numbers[i, j], numbers[i - 1, j], -1.0)


def test_a_sweep_assembles_a_matrix_for_fields(cluster):
    b, x = fields(cluster)
    layout = lc.Layout(2)
    numbers = layout.root.pointer(6).bitmasked(4).place("numbers", np.int32, background=-1)
    cluster.distribute(layout.finalize())
    numbers[INSIDE] = 0
    count = lc.number_cells(numbers)
    builder = lc.MatrixBuilder((count, count))
    assemble(builder, numbers)
    solver = lc.ClusterSolver(cluster, "gmres")
    solver.prepare(builder, numbers)
    assert solver.solve(x, b, tolerance=1e-12).ok
    assert_allclose((2 * np.eye(20) - np.eye(20, k=-1)) @ x[INSIDE], b[INSIDE], atol=1e-10)


def ring(cluster, shift):
    """A solver for a ring of six springs. Each rank has two rows, and adds two others."""
    builder = lc.MatrixBuilder((6, 6))
    rows = np.array([cluster.rank, cluster.rank + 3])
    builder.add(rows, [rows, (rows + 1) % 6, (rows - 1) % 6], [[2 + shift], [-1], [-1]])
    solver = lc.ClusterSolver(cluster)
    solver.prepare(builder, 2)
    return solver


def test_numpy_arrays_are_solved_in_place(cluster):
    x = np.zeros(2)
    assert ring(cluster, 4).solve(x, np.ones(2), tolerance=1e-12).ok
    assert_allclose(x, 1 / 4)


def test_solvers_of_arrays_may_be_dropped_at_different_times(cluster):
    kept = []
    for shift in 1, 2, 3:
        solver = ring(cluster, shift)
        x = lc.asarray(np.array([2.0, 2.0]) * cluster.rank + [0, 1])
        solver.solve(x, x, tolerance=1e-12)
        matrix = (2 + shift) * np.eye(6) - np.roll(np.eye(6), 1, 0) - np.roll(np.eye(6), -1, 0)
        assert_allclose(x, np.linalg.solve(matrix, np.arange(6))[2 * cluster.rank :][:2])
        if cluster.rank == shift % 3:
            kept.append(solver)
        del solver
        gc.collect()


def test_errors_reach_all_ranks(cluster):
    solver, x = ring(cluster, -1.5), lc.asarray(np.array([1.0, cluster.rank]))
    with pytest.raises(lc.linalg.ConvergenceError):
        solver.solve(x, x)
    with pytest.raises((TypeError, lc.Error), match="two Arrays"):
        solver.solve(x, x if cluster.rank else [1.0, 2.0])
    with pytest.raises(lc.UsageError, match="x has 3 elements"):
        solver.solve(*[lc.asarray(np.ones(3 if cluster.rank == 1 else 2))] * 2)
