"""Narrow-band level sets: fields of floats with 2 or 3 axes, with a positive background and a negative interior.

A body is where the field is below zero. A function that raises UsageError leaves the field as it was.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from .. import _kernels
from .._array import Array
from .._cells import Box, BoxLike, as_box
from .._creation import asarray, full
from .._dtypes import Shape, scalar_type
from .._errors import UsageError
from .._field import Field
from .._files.meshes import Mesh, mesh_numbers
from .._formulas import formula_for
from .._matrix.operands import FLOAT32, FLOAT64, native
from .._options import choose
from .._tensors import on_host
from .operands import Corners, vectors


class BandOptions(TypedDict, total=False):
    """The options of every function of level sets."""

    cell_size: float | None
    """Cell c is at the position c times this. A field remembers it, so the default is the field's size, or else 1."""
    clip: bool
    """Cuts off whatever part of the body leaves a bounded layout. Otherwise that is a UsageError."""
    reset_other_fields: bool
    """Deactivates a cell that leaves the band even if another field of its node has a value there."""


def sample_level_set(
    phi: Field,
    box: BoxLike,
    formula: Callable[[Any], Any],
    *,
    max_slope: float | None = None,
    **options: Unpack[BandOptions],
) -> None:
    """Replaces the body with the cells of the box at which `formula(position)`, which is traced, is negative.

    If the formula is a signed distance near the surface, the band gets its values, and otherwise the distance to its
    zeros. `max_slope` promises that it changes by at most so much for each unit of length, which is 1 for a distance.
    It is then evaluated only near the surface.
    """
    _level_set(phi, options, max_slope).sample(*_box_of_cells(box, phi.ndim), _traced(formula, phi, (), "the formula"))


def level_set_from_particles(phi: Field, centers: Any, radius: Any, **options: Unpack[BandOptions]) -> None:
    """Replaces the body with a union of spheres. The radius is a number, or an array with one for each center."""
    level_set = _level_set(phi, options)
    places = vectors(centers, phi.dtype, phi.ndim, phi.context, "the centers")
    if not isinstance(radius, Array) and np.ndim(radius) == 0:
        level_set.from_particles(places._handle, float(radius))
        return
    radii = asarray(radius, phi.dtype, context=phi.context)
    if radii.ndim > 1 or radii.element_shape:
        raise UsageError(f"the radii cannot be {radii._handle.describe()}; give a number for each center")
    if radii.ndim == 0:  # a scalar, which may have a gradient
        radii = full(len(places), radii, phi.dtype, context=phi.context)
    level_set.from_spheres(places._handle, radii._handle)


def level_set_from_mesh(phi: Field, mesh: tuple[Any, Any], **options: Unpack[BandOptions]) -> None:
    """Replaces the body with the inside of a mesh, given as `(points, triangles)`. The band gets exact distances.

    Triangles may face either way, and bodies that overlap are united. Points in an Array can have gradients.
    """
    level_set = _level_set(phi, options)
    if phi.ndim != 3:
        raise UsageError(f"the level set of a mesh has 3 axes, and '{phi.name}' has {phi.ndim}")
    points, triangles = mesh
    if isinstance(points, Array):
        places = vectors(points, phi.dtype, 3, phi.context, "a mesh's points")
        level_set.from_arrays(places._handle, Corners(triangles, 3, phi.context, "a mesh's triangles").array._handle)
    else:
        level_set.from_mesh(*(table.reshape(-1) for table in mesh_numbers((on_host(points), triangles))))


def combine(
    phi: Field, other: Field, operation: Literal["union", "intersection", "difference"], **options: Unpack[BandOptions]
) -> None:
    """Combines the body of `phi` with that of `other`, which may have any layout and is not changed.

    Near a crease the values are smaller than the distance, until `redistance`.
    """
    level_set = _level_set(phi, options)
    _require_alike(other, phi, "the other level set", most_element_axes=0)
    level_set.combine(other._handle, choose("operation", operation, _kernels.Csg))


def advect_level_set(
    phi: Field, velocity: Callable[[Any], Any], duration: float, **options: Unpack[BandOptions]
) -> None:
    """Moves the surface with `velocity(position)`, which is traced, in as many steps as that takes.

    The duration may be negative. The values are distances afterwards.
    """
    _level_set(phi, options).advect(_traced(velocity, phi, (phi.ndim,), "the velocity"), float(duration))


def redistance(phi: Field, **options: Unpack[BandOptions]) -> None:
    """Makes the values the signed distance to the surface, and the band complete. No cell changes its sign."""
    _level_set(phi, options).redistance()


def extend_along_normals(
    values: Field, phi: Field, known: Literal["inside", "outside", "surface"] = "inside", **options: Unpack[BandOptions]
) -> None:
    """Carries a field of numbers or vectors from the cells next to the surface along its normals.

    This writes the cells of the band at which the values are not `known`.
    """
    level_set = _level_set(phi, options)
    _require_alike(values, phi, "the values", most_element_axes=1)
    level_set.extend(values._handle, max(values.element_shape, default=1), choose("known", known, _kernels.KnownSide))


@overload
def enclosed_volume(phi: Field, *, out: None = None, **options: Unpack[BandOptions]) -> float: ...
@overload
def enclosed_volume(phi: Field, *, out: Array, **options: Unpack[BandOptions]) -> Array: ...
def enclosed_volume(phi: Field, *, out: Array | None = None, **options: Unpack[BandOptions]) -> float | Array:
    """The volume inside the mesh of `to_mesh`; with two axes, the area. A gradient passes through the scalar `out`."""
    return _measure(phi, _kernels.BodyMeasure.volume, out, options)


@overload
def surface_area(phi: Field, *, out: None = None, **options: Unpack[BandOptions]) -> float: ...
@overload
def surface_area(phi: Field, *, out: Array, **options: Unpack[BandOptions]) -> Array: ...
def surface_area(phi: Field, *, out: Array | None = None, **options: Unpack[BandOptions]) -> float | Array:
    """The area of the mesh of `to_mesh`; with two axes, the length. A gradient passes through the scalar `out`."""
    return _measure(phi, _kernels.BodyMeasure.area, out, options)


def to_mesh(phi: Field, **options: Unpack[BandOptions]) -> Mesh:
    """The surface, by marching cubes: closed, manifold and facing out. Zero counts as outside.

    With two axes, the elements are segments in the plane z = 0, with the body on their left.
    """
    points, corners = _level_set(phi, options).to_mesh()
    return Mesh(
        np.frombuffer(points, np.float64).reshape(-1, 3), np.frombuffer(corners, np.int32).reshape(-1, phi.ndim)
    )


def _level_set(phi: Field, options: BandOptions, max_slope: float | None = None) -> Any:
    if not isinstance(phi, Field):
        raise TypeError(f"a level set is a Field, and not {type(phi).__name__}")
    if phi.dtype not in (FLOAT32, FLOAT64) or phi.element_shape or phi.ndim not in (2, 3):
        raise UsageError(f"a level set has float32 or float64 numbers and 2 or 3 axes, unlike {phi!r}")
    settings = _kernels.BandOptions()
    settings.max_slope = max_slope
    for name, value in options.items():
        if name not in BandOptions.__annotations__:
            raise TypeError(f"a level set has no option {name!r}; it has {', '.join(BandOptions.__annotations__)}")
        setattr(settings, name, value)
    return native("PlaneLevelSet" if phi.ndim == 2 else "SpaceLevelSet", phi.dtype, _kernels)(phi._handle, settings)


def _box_of_cells(box: BoxLike, axes: int) -> Box:
    try:
        return as_box(box, axes)
    except TypeError:
        raise UsageError(
            f"the box of a level set is `(begin, end)` in whole cells, and not {box!r}; divide lengths by the "
            "cell_size, and round them to ints"
        ) from None


def _require_alike(field: Field, phi: Field, role: str, most_element_axes: int) -> None:
    if not isinstance(field, Field):
        raise TypeError(f"{role} must be a Field, and not {type(field).__name__}")
    if (field.dtype, field.ndim) != (phi.dtype, phi.ndim) or len(field.element_shape) > most_element_axes:
        elements = "numbers or vectors" if most_element_axes else "numbers"
        raise UsageError(f"{role} must have {phi.ndim} axes and {elements} of {phi.dtype}, unlike {field!r}")


def _traced(function: Callable[[Any], Any], phi: Field, shape: Shape, role: str) -> _kernels.PositionFormula:
    if not callable(function):
        raise TypeError(f"{role} must be a function of the position, and not {type(function).__name__}")
    body = formula_for(function, ((phi.dtype, (phi.ndim,)),)).body
    result = body.result((), phi.context)
    if result.shape != shape or result.dtype.kind == "b":
        wanted = f"a vector of {phi.ndim} numbers" if shape else "a number that is negative inside"
        raise UsageError(f"{role} must give {wanted}, and not {result.dtype} of the shape {result.shape}")
    return _kernels.PositionFormula(body.bind((), phi.context), scalar_type(result.dtype))


def _measure(phi: Field, what: _kernels.BodyMeasure, out: Array | None, options: BandOptions) -> float | Array:
    level_set = _level_set(phi, options)
    if out is None:
        return float(level_set.measure(what))
    if not isinstance(out, Array) or (out.ndim, out.element_shape, out.dtype) != (0, (), phi.dtype):
        raise UsageError(f"`out` must be a scalar of {phi.dtype}, as `lc.scalar` makes, and not {out!r}")
    level_set.measure_into(what, out._handle)
    return out
