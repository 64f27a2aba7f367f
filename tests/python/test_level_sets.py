"""Level sets, against the distances, volumes and areas of spheres and cubes."""

from typing import Any

import lacuna_sim as lc
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

BOX = (-12, 12)


def level_set(axes: int = 3, dtype: Any = np.float64, width: float = 3) -> lc.Field:
    layout = lc.Layout(axes)
    phi = layout.root.hash().bitmasked(8).place("phi", dtype, background=width, interior=-width, differentiable=True)
    layout.finalize()
    return phi


def cells(axes: int = 3) -> Any:
    return np.moveaxis(np.indices((24,) * axes), 0, -1) - 12.0


def ball(center: Any, radius: float, axes: int = 3) -> Any:
    return np.linalg.norm(cells(axes) - center, axis=-1) - radius


def expect(phi: lc.Field, distances: Any, tolerance: float = 1e-5) -> None:
    assert_allclose(phi.read_box(BOX), distances.clip(phi.interior, phi.background), atol=tolerance)


@pytest.mark.parametrize(("axes", "dtype"), [(2, np.float32), (2, np.float64), (3, np.float32), (3, np.float64)])
def test_a_formula_gives_the_band_its_values(context: lc.Context, axes: int, dtype: Any) -> None:
    phi, center = level_set(axes, dtype, width=1.5), np.array([0.1, 0.2, 0.3])[:axes]
    lc.sample_level_set(phi, BOX, lambda p: lc.norm(p - center) - 3.5, cell_size=0.5, max_slope=1)
    expect(phi, ball(2 * center, 7, axes) / 2)

    measures = lc.enclosed_volume(phi), lc.surface_area(phi, cell_size=0.5)
    exact = (np.pi * 3.5**2, 2 * np.pi * 3.5) if axes == 2 else (4 / 3 * np.pi * 3.5**3, 4 * np.pi * 3.5**2)
    assert_allclose(measures, exact, rtol=0.02)
    points, elements = lc.to_mesh(phi, cell_size=0.5)
    assert_allclose(np.linalg.norm(points[:, :axes] - center, axis=1), 3.5, atol=0.02)
    assert_allclose(np.linalg.det(points[elements][..., :axes]).sum() / (2 if axes == 2 else 6), measures[0], rtol=1e-4)


def test_a_formula_sees_its_captures_as_they_are_now() -> None:
    phi, radius = level_set(2), 0.0

    def circle(p: Any) -> Any:
        return lc.norm(p) - radius

    for radius in 4.5, 6.5, 7.5:
        lc.sample_level_set(phi, BOX, circle)
        expect(phi, ball(0, radius, 2))


def test_particles_and_combinations(context: lc.Context) -> None:
    phi, other, centers = level_set(2), level_set(2), np.array([[-3, 0.5], [4, 1]])
    lc.level_set_from_particles(phi, centers, [4, 3])
    pair = np.minimum(ball(centers[0], 4, 2), ball(centers[1], 3, 2))
    expect(phi, pair)
    lc.level_set_from_particles(other, [[0, 3]], 4.5)
    third = ball([0, 3], 4.5, 2)
    combined: dict[Any, Any] = {
        "union": np.minimum(pair, third),
        "intersection": np.maximum(pair, third),
        "difference": np.maximum(pair, -third),
    }
    for operation, expected in combined.items():
        lc.level_set_from_particles(phi, lc.array(centers, np.float32, 2), lc.array([4, 3]))
        lc.combine(phi, other, operation)
        expect(phi, expected)


def test_a_mesh_and_its_search_give_a_cube(context: lc.Context) -> None:
    corners = 5.25 * (2.0 * np.array(list(np.ndindex(2, 2, 2))) - 1)
    triangles = ConvexHull(corners).simplices  # which face either way
    beyond = np.abs(cells()) - 5.25
    cube = np.linalg.norm(beyond.clip(0), axis=-1) + beyond.max(axis=-1).clip(max=0)
    for points in corners, lc.array(corners, element_shape=3):
        phi = level_set()
        lc.level_set_from_mesh(phi, (points, triangles))
        expect(phi, cube)

    faces_out = np.linalg.det(corners[triangles]) > 0
    search = lc.MeshSearch(points, np.where(faces_out[:, None], triangles, triangles[:, ::-1]))
    lc.sample_level_set(phi := level_set(), BOX, search.signed_distance)
    expect(phi, cube)


def test_a_surface_moves_with_its_velocity(context: lc.Context) -> None:
    phi, wind = level_set(2, np.float32), lc.full((2, 2), [1, -0.5], element_shape=2)
    lc.level_set_from_particles(phi, [[0, 0]], 6)
    lc.advect_level_set(phi, lambda p: lc.sample_linear(wind, p, "clamp"), 2)
    expect(phi, ball([2, -1], 6, 2), tolerance=0.1)
    lc.advect_level_set(phi, lambda p: (0, 1), -1)
    expect(phi, ball([2, -2], 6, 2), tolerance=0.1)


def test_redistancing_restores_distances(context: lc.Context) -> None:
    phi = level_set(2)
    lc.level_set_from_particles(phi, [[0, 0]], 6.3)
    phi *= 0.5
    lc.redistance(phi)
    expect(phi, ball(0, 6.3, 2), tolerance=0.1)


@pytest.mark.parametrize("value", [2.0, [2.0, -1.0, 5.0]], ids=["numbers", "vectors"])
def test_values_are_extended_out_of_the_body(context: lc.Context, value: Any) -> None:
    phi, layout = level_set(2), lc.Layout(2)
    values = layout.root.hash().bitmasked(4).place("values", np.float64, element_shape=np.shape(value))
    layout.finalize()
    lc.level_set_from_particles(phi, [[0, 0]], 6.3)
    distances = ball(0, 6.3, 2)
    values.write_cells(cells(2)[distances < 0].astype(int), value)
    lc.extend_along_normals(values, phi)
    assert_allclose(values.read_box(BOX), np.multiply.outer(distances < 3, value))


def test_gradients_by_a_formula_a_velocity_and_particles(context: lc.Context) -> None:
    phi = level_set(2)
    radius, growth, result = (lc.scalar(value, differentiable=True) for value in (6.3, 0.05, 0.0))
    with lc.Tape() as tape:
        lc.sample_level_set(phi, BOX, lambda p: lc.norm(p) - radius.value)
        lc.advect_level_set(phi, lambda p: growth.value * p, 2)
        assert lc.enclosed_volume(phi, out=result) is result
    tape.backward(result)
    area = np.pi * (6.3 * np.exp(0.1)) ** 2
    assert_allclose([result.value, radius.grad.value, growth.grad.value], [area, 2 * area / 6.3, 4 * area], rtol=0.02)

    with lc.Tape() as tape:
        lc.level_set_from_particles(phi, [[0, 0], [30, 0]], radius)
        lc.surface_area(phi, out=result)
    tape.backward(result)
    assert_allclose(radius.grad.value, 4 * np.pi, rtol=0.02)


def test_bad_input_is_refused_and_changes_nothing() -> None:
    phi = level_set(2)
    lc.level_set_from_particles(phi, [[0, 0]], 5)
    refusals: list[tuple[str, Any]] = [
        ("NaN", lambda: lc.sample_level_set(phi, BOX, lambda p: lc.sqrt(p[0]))),
        ("negative inside", lambda: lc.sample_level_set(phi, BOX, lambda p: lc.norm(p) < 3)),
        ("negative inside", lambda: lc.sample_level_set(phi, BOX, lambda p: p)),
        ("a vector of 2 numbers", lambda: lc.advect_level_set(phi, lambda p: (1, 0, 0), 1)),
        (r"shape \(n, 2\)", lambda: lc.level_set_from_particles(phi, [[0, 0, 0]], 1)),
        ("radi", lambda: lc.level_set_from_particles(phi, [[0, 0]], [1, 2])),
        ("has 3 axes", lambda: lc.level_set_from_mesh(phi, (np.eye(3), [[0, 1, 2]]))),
        ("must have 2 axes", lambda: lc.combine(phi, level_set(3), "union")),
        ("numbers or vectors of float64", lambda: lc.extend_along_normals(level_set(2, np.float32), phi)),
        ("give one of 'union'", lambda: lc.combine(phi, level_set(2), "xor")),
        ("whole cells", lambda: lc.sample_level_set(phi, (-1.5, 1.5), lc.norm)),
        ("cell_size", lambda: lc.redistance(phi, cell_size=0)),
        ("2 or 3 axes", lambda: lc.redistance(level_set(1))),
        ("scalar of float64", lambda: lc.enclosed_volume(phi, out=lc.zeros(1))),
    ]
    for message, call in refusals:
        with pytest.raises(lc.UsageError, match=message):
            call()
    with pytest.raises(TypeError, match="no option 'voxel_size'"):
        lc.redistance(phi, voxel_size=1)
    expect(phi, ball(0, 5, 2))
