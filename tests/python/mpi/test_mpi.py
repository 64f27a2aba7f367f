"""Starts programs on three ranks: the tests beside this file, the manual's page, and programs that end in each way."""

import importlib.util
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from test_docs import ROOT, program_of

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("mpi4py"), reason="mpi4py is not installed; `scripts/test --mpi` runs this"
)

START = """
import sys
import lacuna_sim as lc
from mpi4py import MPI

older, cluster = lc.Cluster(MPI.COMM_WORLD), lc.Cluster(MPI.COMM_WORLD)
layout = lc.Layout(1)
u = layout.root.hash().dense(4).place("u")
older.distribute(layout.finalize())
u[0:40] = 1
"""


def on_ranks(folder, *arguments):
    command = ["timeout", "60", ROOT / "scripts/on_ranks", "3", sys.executable, *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode != 124, f"the ranks hang:\n{result.stdout}{result.stderr}"
    return result


def run(folder, source):
    (folder / "program.py").write_text(source)
    return on_ranks(folder, "program.py")


needs_petsc = pytest.mark.skipif(
    not importlib.util.find_spec("lacuna_sim._petsc"), reason="the package was built without LACUNA_PETSC"
)


@pytest.mark.parametrize("name", ["results.py", "faults.py", pytest.param("solves.py", marks=needs_petsc)])
def test_each_rank_passes(name, tmp_path):
    result = on_ranks(tmp_path, "-m", "pytest", "-qx", "--color=no", "--tb=short", Path(__file__).with_name(name))
    assert result.returncode == 0, result.stdout + result.stderr


def test_without_petsc_a_solve_is_refused_with_the_remedy(tmp_path):
    rest = """
        try:
            lc.ClusterSolver(cluster)
        except lc.UsageError as error:
            print(error)
        """
    result = run(tmp_path, f"import sys\nsys.modules['lacuna_sim._petsc'] = None\n{START}{textwrap.dedent(rest)}")
    assert (result.returncode, result.stdout.count("cmake.define.LACUNA_PETSC=ON")) == (0, 3)


@needs_petsc
def test_the_blocks_of_the_manual_run(tmp_path):
    result = run(tmp_path, program_of((ROOT / "docs/python_cluster.md").read_text(), None))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("ending", ["", "MPI.Finalize()", "if cluster.rank == 1: older.close()"])
def test_the_end_is_clean(ending, tmp_path):
    result = run(tmp_path, START + ending)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("ending", ["sys.exit()", "MPI.Finalize()"])
def test_a_rank_that_ends_early_is_named(ending, tmp_path):
    rest = f"""
        if cluster.rank == 1:
            {ending}
        else:
            try:
                u[0:40]
            except lc.UsageError as error:
                print(error)
        """
    result = run(tmp_path, START + textwrap.dedent(rest))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("rank 1 has destroyed its Cluster") == 2


@pytest.mark.parametrize(
    ("others", "message"),
    [("u[0:40]", "rank 1 has left the Cluster with an exception"), ("MPI.COMM_WORLD.barrier()", "ZeroDivisionError")],
)
def test_an_uncaught_exception_ends_the_job(others, message, tmp_path):
    result = run(tmp_path, f"{START}1 / (cluster.rank - 1)\n{others}")
    assert result.returncode != 0
    assert message in result.stderr
