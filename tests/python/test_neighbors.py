"""NeighborSearch, against the distances of all pairs in NumPy."""

from typing import Any

import lacuna_sim as lc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RADIUS = 0.25


def cloud(count: int = 100, axes: int = 3, dtype: Any = np.float64, seed: int = 0) -> Any:
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (count, axes)).astype(dtype)


def vectors(points: Any, **options: Any) -> lc.Array:
    return lc.array(points, element_shape=points.shape[1], **options)


def are_near(points: Any, radius: float = RADIUS) -> Any:
    return np.linalg.norm(points[None] - points[:, None], axis=2) <= radius


@lc.kernel
def count_visits(search: lc.NeighborSearch, x: Any, visits: Any) -> None:
    for n in lc.parallel(len(x)):
        for m in search.neighbors(x[n]):
            visits[n, m] += 1


def visits_of(search: lc.NeighborSearch, x: Any) -> Any:
    visits = np.zeros((len(x), len(x)), np.int32)
    count_visits(search, x, visits)
    return visits


@pytest.mark.parametrize(("axes", "dtype"), [(2, np.float32), (2, np.float64), (3, np.float32), (3, np.float64)])
def test_each_neighbor_is_visited_once(context: lc.Context, axes: int, dtype: Any) -> None:
    points = cloud(axes=axes, dtype=dtype)
    x = vectors(points)
    assert_array_equal(visits_of(lc.NeighborSearch(x, RADIUS), x), are_near(points))


def test_offsets_lead_to_the_nearest_image(context: lc.Context) -> None:
    points, queries = cloud(), 3 * cloud(20, seed=1)
    search = lc.NeighborSearch(vectors(points), 0.4, period=(1, 0, 1))
    found = np.zeros((len(queries), len(points), 3))

    @lc.kernel
    def store() -> None:
        for n in lc.parallel(len(queries)):
            for m, offset in search.neighbors(queries[n], offsets=True):
                found[n, m] = offset

    store()
    offsets = points[None] - queries[:, None]
    offsets -= np.round(offsets) * [1, 0, 1]
    assert_allclose(found, offsets * (np.linalg.norm(offsets, axis=2) <= 0.4)[..., None], atol=1e-14)
    assert found.any()
    assert repr(search) == "<NeighborSearch of float64 points with 3 axes, radius=0.4, period=(1.0, 0.0, 1.0)>"


def test_a_query_is_a_loop_like_any_other(context: lc.Context) -> None:
    points = cloud()
    x = vectors(points)
    search = lc.NeighborSearch(x, RADIUS)
    results = np.zeros((7, len(x)), np.int64)

    def has_later_neighbor(n: int) -> int:
        for m in search.neighbors(x[n]):
            if m > n:
                return 1
        return 0

    @lc.kernel
    def ask() -> None:
        for n in lc.parallel(len(x)):
            odd = 0
            for m in search.neighbors(x[n]):
                if m % 2 == 0:
                    continue
                odd += 1
            for seen, _ in enumerate(search.neighbors(x[n]), 1):
                if seen == 4:
                    break
            else:
                results[0, n] = 1
            results[1, n], results[2, n], results[3, n] = odd, seen, has_later_neighbor(n)
            results[4, n] = max(search.neighbors(x[n]))
            results[5, n] = any(m < n for m in search.neighbors(x[n]))
            results[6, n] = sum(1 for m in search.neighbors(x[n]) for _ in search.neighbors(x[m]))

    ask()
    near = are_near(points)
    counts = near.sum(axis=1)
    expected = [
        counts < 4,
        near[:, 1::2].sum(axis=1),
        np.minimum(counts, 4),
        np.triu(near, 1).any(axis=1),
        (near * np.arange(len(x))).max(axis=1),
        np.tril(near, -1).any(axis=1),
        near @ counts,
    ]
    assert_array_equal(results, expected)


def test_min_and_max_give_their_default_for_a_query_that_finds_nothing(context: lc.Context) -> None:
    x = vectors(np.array([[0.0, 0, 0], [0.25, 0, 0], [0.375, 0, 0], [9, 0, 0]]))
    search = lc.NeighborSearch(x, 0.5)
    results = lc.zeros((2, 4))

    @lc.kernel
    def ask() -> None:
        for n in lc.parallel(len(x)):
            results[0, n] = min((lc.norm(x[m] - x[n]) for m in search.neighbors(x[n]) if m != n), default=np.inf)
            results[1, n] = max(search.neighbors(2 * x[n]), default=-1)

    ask()
    assert_array_equal(results, [[0.25, 0.125, 0.125, np.inf], [2, 2, 2, -1]])


def test_a_kernel_uses_its_search_as_it_is_now(context: lc.Context) -> None:
    x = vectors(cloud())
    search = lc.NeighborSearch(x, RADIUS)

    @lc.kernel
    def pairs() -> int:
        return sum(sum(1 for _ in search.neighbors(x[n])) for n in lc.parallel(len(x)))

    assert pairs() == are_near(cloud()).sum()
    x = vectors(cloud(70, seed=1))
    search.build(x)
    assert pairs() == are_near(cloud(70, seed=1)).sum()
    search = lc.NeighborSearch(x, 0.5)
    assert pairs() == are_near(cloud(70, seed=1), 0.5).sum()
    x = vectors(cloud(axes=2, dtype=np.float32))
    search = lc.NeighborSearch(x, RADIUS)
    assert pairs() == are_near(cloud(axes=2)).sum()


@pytest.mark.parametrize("as_points", [vectors, np.copy], ids=["Array", "NumPy"])
def test_a_stale_search_is_refused(as_points: Any) -> None:
    x = as_points(cloud())
    search = lc.NeighborSearch(x, RADIUS)

    @lc.kernel
    def shrink(before: bool) -> int:
        for n in lc.parallel(len(x) if before else 0):
            x[n] *= 0.5
        return sum(sum(1 for _ in search.neighbors(x[n])) for n in lc.parallel(len(x)))

    @lc.kernel
    def count_and_shrink(counts: Any) -> None:
        for n in lc.parallel(len(x)):
            counts[n] = sum(1 for _ in search.neighbors(x[n], offsets=True))
        for n in lc.parallel(len(x)):
            x[n] *= 0.5

    with pytest.raises(lc.UsageError, match="and then queries a NeighborSearch"):
        shrink(True)
    counts = np.zeros(len(x), int)
    count_and_shrink(counts)
    assert_array_equal(counts, are_near(cloud()).sum(axis=1))
    with pytest.raises(lc.UsageError, match="call build again"):
        visits_of(search, x)
    search.build(x)
    assert_array_equal(visits_of(search, x), are_near(cloud() / 2))
    x[3] = [9, 9, 9]
    with pytest.raises(lc.UsageError, match="call build again"):
        visits_of(search, x)


def test_reordering_moves_numpys_arrays_in_place() -> None:
    x, names = cloud(), np.arange(100)
    search = lc.NeighborSearch(x, RADIUS)
    search.reorder(x, names)
    assert_array_equal(x, cloud()[names])
    assert_array_equal(np.sort(names), np.arange(100))
    assert np.abs(np.diff(x, axis=0)).sum() < 0.6 * np.abs(np.diff(cloud(), axis=0)).sum()
    assert_array_equal(visits_of(search, x), are_near(x))


def test_a_graph_holds_queries(context: lc.Context) -> None:
    x, visits = vectors(cloud()), lc.zeros((100, 100), np.int32)
    search = lc.NeighborSearch(x, RADIUS)
    graph = lc.graph(lambda: count_visits(search, x, visits))
    x *= 0.5
    search.build(x)
    graph()
    assert_array_equal(visits, are_near(cloud() / 2))


@pytest.mark.parametrize("uses_offsets", [False, True])
def test_gradients_pass_through_rebuilt_searches(context: lc.Context, uses_offsets: bool) -> None:
    start = vectors(cloud(40), differentiable=True)
    search = lc.NeighborSearch(start, RADIUS)

    @lc.kernel
    def add_overlaps(x: lc.Array, total: lc.Array) -> None:
        for n in lc.parallel(x):
            for m, offset in search.neighbors(x[n], offsets=True):
                d = offset if uses_offsets else x[m] - x[n]
                total.value += (RADIUS**2 - d @ d) ** 2

    total = lc.scalar(0.0, differentiable=True)
    with lc.Tape() as tape:
        for scale in 1, 0.5:
            x = scale * start
            search.build(x)
            add_overlaps(x, total)
    tape.backward(total)

    def gradient_at(points: Any) -> Any:
        d = points[None] - points[:, None]
        return 8 * (np.maximum(RADIUS**2 - (d * d).sum(axis=2), 0)[..., None] * d).sum(axis=1)

    assert_allclose(start.grad, gradient_at(cloud(40)) + 0.5 * gradient_at(cloud(40) / 2), atol=1e-13)


def test_there_may_be_no_points() -> None:
    search = lc.NeighborSearch(np.zeros((0, 2)), 1)
    assert lc.kernel(lambda: sum(1 for _ in search.neighbors((0, 0))))() == 0


def test_bad_input_is_refused() -> None:
    x = cloud()
    search = lc.NeighborSearch(x, RADIUS)
    refusals: list[tuple[str, Any]] = [
        ("the radius is 0", lambda: lc.NeighborSearch(x, 0)),
        ("a period other than 0", lambda: lc.NeighborSearch(x, 1, period=-1)),
        ("one for each of the 3 axes", lambda: lc.NeighborSearch(x, 1, period=(1, 1))),
        (r"shape \(n, 2 or 3\)", lambda: lc.NeighborSearch(np.zeros((5, 4)), 1)),
        ("`element_shape` of 2 or 3", lambda: lc.NeighborSearch(lc.array(x), 1)),
        ("float32 or float64", lambda: lc.NeighborSearch(x.astype(int), 1)),
        ("used in place", lambda: lc.NeighborSearch(np.asfortranarray(x), 1)),
        ("NaN", lambda: lc.NeighborSearch([[0, 0], [0, np.nan]], 1)),
        ("are float64, and not float32", lambda: search.build(x.astype(np.float32))),
        ("sorts in place", lambda: search.reorder(x.tolist())),
        ("outside a kernel", lambda: search.neighbors(x[0])),
        ("vector of 3 numbers", lc.kernel(lambda: sum(search.neighbors((0, 0))))),
        ("only when the kernel runs", lc.kernel(lambda: list(search.neighbors(x[0])))),
        ("only when the kernel runs", lc.kernel(lambda: 1 if search.neighbors(x[0]) else 0)),
        ("works on the host", lc.kernel(lambda: search.build(x))),
    ]
    for message, call in refusals:
        with pytest.raises(lc.UsageError, match=message):
            call()
    with pytest.raises(lc.KernelError, match=r"test_neighbors\.py.*is finite"):
        visits_of(search, np.full((1, 3), np.nan))


def test_assigning_new_points_is_refused() -> None:
    search = lc.NeighborSearch(lc.array(cloud(), np.float64, 3), RADIUS)
    with pytest.raises(AttributeError, match="points"):
        search.points = cloud(seed=1)


def test_tensors_that_overlap_are_not_reordered() -> None:
    values = np.arange(7.0)
    order = np.array([5, 4, 3, 2, 1, 0], np.int32)
    with pytest.raises(lc.UsageError, match="overlap"):
        lc.permute(order, values[:6], values[1:])
    assert_array_equal(values, np.arange(7.0))
    lc.permute(order, values[:6], values[:6])
    assert_array_equal(values, [5, 4, 3, 2, 1, 0, 6])
