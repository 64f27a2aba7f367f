"""Trees that are divided among the ranks of an mpi4py communicator."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import numpy as np

from . import _departure, _kernels
from ._arithmetic import Arithmetic
from ._array import Array
from ._cells import CellLike, as_cell
from ._context import Context, default_context
from ._creation import asarray
from ._errors import Error, UsageError
from ._field import Field
from ._layout import Node
from ._operands import has_cells
from ._tree import Tree, handle_of, moving_blocks


class Cluster:
    """Some MPI processes, the *ranks*, that each hold a part of the same trees. Kernels stay as they are.

    Making a cluster is *collective*: all ranks do it, in the same order. So is every method but `rank_of`, and every
    launch and host operation that uses a distributed tree. Only the thread that made the cluster may call those. An
    error in one is raised on all ranks, and it is a UsageError if the ranks do different things.

    A cluster stays open until `close`, `MPI.Finalize`, or the end of the program.

    Args:
        comm: An intracommunicator of mpi4py. Lacuna works on a duplicate, so its messages never meet yours.
        context: This rank's context, which must be on the CPU.
    """

    def __init__(self, comm: Any, context: Context | None = None) -> None:
        self.context = context or default_context()
        self._comm = _duplicate(comm)
        self._handle = _kernels.Cluster(self.context._handle, self._comm)
        _offer_petsc(self._handle, self._comm)  # first, so that PETSc ends after the ranks have left
        _departure.keep_open(self)

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._handle.rank

    @property
    def size(self) -> int:
        """The number of ranks."""
        return self._handle.size

    def distribute(self, tree: Tree) -> None:
        """Divides a tree among the ranks by its blocks, which are the cells of its last pointer or hash node.

        The tree then has the blocks that any rank had, and a block that several had must be the same on each.
        """
        with self._sharing_errors():
            if not isinstance(tree, Tree):
                raise TypeError(f"Cluster.distribute takes a Tree, such as field.tree, and not {tree!r}")
        self._handle.distribute(tree._handle)

    def rebalance(self, weights: Tree | Field) -> None:
        """Gives each rank a compact region, with an equal share of a tree's active cells or of a field's sum.

        The trees whose blocks have the same size and origin move with it. No tape may hold one of them.
        """
        with self._sharing_errors():
            is_numbers = isinstance(weights, Field) and weights.dtype.kind in "biuf" and not weights.element_shape
            if not is_numbers and not isinstance(weights, Tree):
                raise TypeError(f"Cluster.rebalance takes a Tree or a Field of numbers, and not {weights!r}")
        with moving_blocks("Cluster.rebalance", weights if isinstance(weights, Tree) else weights.tree):
            self._handle.rebalance(weights._handle)

    def rank_of(self, node: Node | Field, cell: CellLike) -> int:
        """The rank that owns a cell, or would if it were active."""
        return self._handle.rank_of(handle_of(node), as_cell(cell, node.ndim))

    def migrate(
        self,
        node: Node | Field,
        positions: Any,
        *arrays: Any,
        cell_size: float = 1,
        origin: float | Sequence[float] = 0,
    ) -> tuple[Array, ...]:
        """Moves each particle to the rank that owns its cell: `x, v = cluster.migrate(cells, x, v, cell_size=h)`.

        It gives new arrays, in the order of its arguments, and gradients follow. The cell of a position is
        `floor((x - origin) / cell_size)`. Particles arrive in the order of their old ranks, and keep their order among
        those. A tensor has a row for each particle.
        """
        with self._sharing_errors():
            moved = [self._particles(each) for each in (positions, *arrays)]
            numbers, shape = moved[0].dtype, moved[0].element_shape or (1,)
            if shape != (node.ndim,) or numbers not in (np.int32, np.float32, np.float64):
                raise UsageError(
                    f"Cluster.migrate takes positions that are vectors of {node.ndim} numbers of int32, float32 or "
                    f"float64, and not {_elements_of(moved[0])}"
                )
            cells, corner = handle_of(node), np.broadcast_to(origin, node.ndim).tolist()
        self._meet("Cluster.migrate", moved)
        handles = self._handle.migrate(cells, cell_size, corner, [each._handle for each in moved])
        return tuple(Array(handle, self.context) for handle in handles)

    def gather(self, number: Any) -> list[Any]:
        """The number that each rank passed."""
        with self._sharing_errors():
            own = np.asarray(None if has_cells(number) else number)
            if own.ndim > 0 or own.dtype.kind not in "biuf":
                raise TypeError("Cluster.gather takes one number; for other things, use mpi4py's allgather")
        self._meet("Cluster.gather")
        return list(self._comm.allgather(own.item()))

    def sum(self, own: Any) -> Array:
        """A new array of floats with the sum of the ranks' own, element by element. It is differentiable."""
        return Array(self._handle.sum(self._operand("Cluster.sum", own)._handle), self.context)

    def share(self, common: Any) -> Array:
        """A copy of an array of floats that is the same on all ranks, for each to use in its own `parallel` loops.

        The gradient of the original is the sum over all ranks.
        """
        return Array(self._handle.share(self._operand("Cluster.share", common)._handle), self.context)

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the `with` block raises on any rank, this raises on all, and they can go on in step.

        An exception that is not Lacuna's reaches the other ranks as an Error with its class and message.
        """
        with self._sharing_errors() as block:
            yield
        block.end(None, "")

    def close(self) -> None:
        """Waits for the other ranks. If they are still working, their next collective call raises UsageError."""
        _departure.leave(self)

    def __repr__(self) -> str:
        return f"<Cluster, rank {self.rank} of {self.size}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Cluster cannot be pickled or copied; each rank makes its own")

    @contextmanager
    def _sharing_errors(self) -> Iterator[_kernels.Together]:
        """An exception from the block reaches the other ranks in their next collective call."""
        block = _kernels.Together(self._handle)
        try:
            yield block
        except BaseException as error:
            kind, message = _carried(error)
            try:
                block.end(kind, message)
            except Error as shared:
                if str(shared) != message:
                    raise shared from error
            raise

    def _meet(self, operation: str, arrays: Sequence[Array] = ()) -> None:
        """In C++, the compiler sees to it that the arrays have the same types on all ranks."""
        types = "; ".join(map(_elements_of, arrays))
        self._handle.meet(f"{operation} of {types}" if types else operation)

    def _operand(self, operation: str, values: Any) -> Array:
        with self._sharing_errors():
            if has_cells(values):
                raise UsageError(f"{operation} takes an array; a reduction of a field is over all ranks already")
            array = values if isinstance(values, Array) else asarray(values, context=self.context)
        self._meet(operation, [array])
        return array

    def _particles(self, values: Any) -> Array:
        if not isinstance(values, Arithmetic):
            values = asarray(values, element_shape=np.shape(values)[1:], context=self.context)
        if not isinstance(values, Array) or values.ndim != 1:
            raise UsageError("Cluster.migrate takes arrays with one axis; give vectors and matrices an element_shape")
        return values


def _duplicate(comm: Any) -> Any:
    mpi = sys.modules.get("mpi4py.MPI")  # Importing it would start MPI.
    if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise TypeError(f"a Cluster takes an intracommunicator of mpi4py, such as MPI.COMM_WORLD, and not {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise UsageError("a Cluster must be made between MPI.Init and MPI.Finalize")
    return comm.Dup()


def _offer_petsc(cluster: _kernels.Cluster, comm: Any) -> None:
    """Only a build with LACUNA_PETSC has the module `_petsc`, and it needs the MPI that mpi4py uses."""
    remedy = "install lacuna_sim from source with -C cmake.define.LACUNA_MPI=ON -C cmake.define.LACUNA_PETSC=ON"
    try:
        petsc = import_module("._petsc", __package__)
    except ImportError as error:
        cluster.lack_petsc(f"the Python package links none ({error}), so {remedy}")
        return
    is_open_mpi = sys.modules["mpi4py.MPI"].get_vendor()[0] == "Open MPI"
    if is_open_mpi != petsc.is_for_open_mpi or not petsc.offer(cluster, comm.py2f()):
        cluster.lack_petsc("lacuna_sim and mpi4py have different MPI libraries, so build both with the same")


def _elements_of(array: Array) -> str:
    return f"{array.dtype} {array.element_shape}" if array.element_shape else str(array.dtype)


def _carried(error: BaseException) -> tuple[_kernels.ErrorClass, str]:
    """The class and the message that the other ranks get."""
    if isinstance(error, Error):
        known = _kernels.ErrorClass.__members__
        kind, message = next(known[each.__name__] for each in type(error).__mro__ if each.__name__ in known), str(error)
    else:
        kind, message = _kernels.ErrorClass.Error, "".join(traceback.format_exception_only(error)).strip()
    return kind, message.encode(errors="backslashreplace").decode().replace("\0", "")
