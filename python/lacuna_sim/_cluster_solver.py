"""The class ClusterSolver."""

from __future__ import annotations

import operator
from typing import Any, Unpack

import numpy as np

from . import _core, _kernels
from ._array import Array
from ._cluster import Cluster
from ._creation import asarray, from_dlpack
from ._field import Field
from ._matrix.builder import MatrixBuilder
from ._options import choose
from .linalg._iteration import IterationOptions, IterationReport, iterate
from .linalg._krylov_solver import KrylovMethod


class ClusterSolver:
    """Solves A x = b through PETSc, where A is the sum of what the ranks have put in their matrix builders.

    Making one is collective, as are its methods. The true residual decides when a solve ends, and the report means what
    that of a KrylovSolver does.

    Args:
        method: PETSc's options may choose another.
        constant_null_space: Declares that A maps constants to zero.
        options_prefix: With "flow_", this solver reads `-flow_pc_type` and so on in place of PETSc's plain options.

    Raises:
        UsageError: The package was built without PETSc.
    """

    def __init__(
        self,
        cluster: Cluster,
        method: KrylovMethod = "cg",
        *,
        constant_null_space: bool = False,
        options_prefix: str = "",
    ) -> None:
        if not isinstance(cluster, Cluster):
            raise TypeError(f"a ClusterSolver takes a Cluster, and not {cluster!r}")
        self.cluster, self.method = cluster, method
        with cluster._sharing_errors():
            options = choose("method", method, _core.KrylovMethod), bool(constant_null_space), str(options_prefix)
        self._handle = _kernels.ClusterSolver(cluster._handle, *options)

    def prepare(self, builder: MatrixBuilder, rows: Field | int) -> None:
        """Empties each rank's builder, which has the shape of the whole matrix and may hold entries of any row.

        Args:
            rows: A distributed field that holds what `number_cells` would now write. Or else the number of this rank's
                rows, which follow those of the lower ranks.
        """
        with self.cluster._sharing_errors():
            if not isinstance(builder, MatrixBuilder):
                raise TypeError(f"ClusterSolver.prepare takes a MatrixBuilder, and not {builder!r}")
            if isinstance(rows, Field) and (rows.dtype != np.int32 or rows.element_shape):
                raise TypeError(f"the numbers of the rows must be a field of int32, and not {rows!r}")
            own: Any = rows._handle if isinstance(rows, Field) else int(np.int32(operator.index(rows)))
        self._handle.prepare(builder._handle, own)

    def solve(self, x: Any, b: Any, **options: Unpack[IterationOptions]) -> IterationReport:
        """Solves in place. It is differentiable.

        Args:
            x: A field with the active cells of the numbers, or an Array or a tensor with an element for each of this
                rank's rows. An element is a number of the builder's type or, if its entries are blocks, a vector of
                their size.
            b: Another like it, or `x` itself.

        Raises:
            ConvergenceError: The solve failed, and `check` is not False.
        """
        with self.cluster._sharing_errors():
            if _is_tensor(x):
                x = from_dlpack(x, element_shape=np.shape(x)[1:], context=self.cluster.context)
            if isinstance(x, Array) and _is_tensor(b):
                b = asarray(b, x.dtype, x.element_shape, context=x.context)
            is_vector = isinstance(x, Field) or (isinstance(x, Array) and x.ndim == 1)
            if not is_vector or x.dtype.kind != "f" or _form(x) != _form(b):
                raise TypeError(
                    f"ClusterSolver.solve takes two fields, or two Arrays with one axis, of the same floats, and not "
                    f"{x!r} and {b!r}"
                )
        handles: tuple[Any, Any] = x._handle, b._handle
        return iterate(lambda settings: self._handle.solve(*handles, settings), **options)

    def __repr__(self) -> str:
        return f"ClusterSolver({self.cluster!r}, {self.method!r})"


def _is_tensor(vector: object) -> bool:
    return not isinstance(vector, Field | Array) and hasattr(vector, "__dlpack__")


def _form(vector: object) -> object:
    if not isinstance(vector, Field | Array):
        return None
    return isinstance(vector, Field), vector.dtype, vector.element_shape, vector.ndim
