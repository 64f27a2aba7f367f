"""Each rank runs these tests, which compare distributed trees with ordinary ones and with NumPy."""

import re
from xml.etree import ElementTree

import lacuna_sim as lc
import numpy as np
import pytest
from grids import INSIDE, SIDE, VALUES, WORLD, fields, smooth
from numpy.testing import assert_allclose, assert_array_equal

pytest_plugins = "rank_fixtures"


def test_the_ranks_are_those_of_the_communicator(cluster):
    assert (cluster.rank, cluster.size) == (WORLD.rank, 3)
    assert cluster.gather([2**40, 0.5, lc.scalar(2.0)][cluster.rank]) == [2**40, 0.5, 2]
    assert_array_equal(cluster.sum(np.array([1.0, cluster.rank])), [3, 3])
    assert cluster.sum(0.5).value == 1.5
    assert cluster.sum(np.zeros(0)).shape == (0,)
    part = lc.Cluster(WORLD.Split(WORLD.rank % 2))
    assert part.gather(WORLD.rank) == [[0, 2], [1]][WORLD.rank % 2]


def test_the_host_sees_the_whole_field(cluster):
    (u, v), (plain_u, plain_v) = fields(cluster), fields()
    cluster.rebalance(u.tree)
    smooth(u, v)
    smooth(plain_u, plain_v)
    assert_array_equal(np.asarray(v), plain_v.numpy())
    assert sorted(u) == sorted(plain_u)
    assert u.tree.active_bounds(u) == lc.Box((2, 3), (22, 20))
    assert_allclose([lc.mean(u).value, lc.max(u * 2).value], [VALUES.mean(), 2 * VALUES.max()])
    assert_array_equal(u.clone()[INSIDE], VALUES)
    assert v._repr_png_() == plain_v._repr_png_() is not None
    assert "on this rank" in repr(u.tree)


def test_rebalance_shares_out_the_weights(cluster):
    u, weights = fields(cluster)
    weights[4:16, 4:8] = 1
    cluster.rebalance(weights)
    assert sorted(cluster.rank_of(u, (i, 4)) for i in (4, 8, 12)) == [0, 1, 2]
    assert_array_equal(u[INSIDE], VALUES)


@lc.kernel
def deposit(v, x, mass, scale):
    for n in lc.parallel(len(x)):
        v[int(x[n][0] * 2), int(x[n][1] * 2)] += scale[()] * mass[n] * mass[n]


def test_gradients_pass_through_migration_and_stencils(cluster):
    random = np.random.default_rng(1)
    positions, masses = random.uniform(0, SIDE / 2, (60, 2)), random.random(60)

    def differentiate(ranks, own):
        (u, v), mass = fields(ranks), lc.array(masses[own], differentiable=True)
        x, scale = lc.array(positions[own], element_shape=2), lc.scalar(1.5, np.float64, differentiable=True)
        with lc.Tape() as tape:
            x, moved = ranks.migrate(u, x, mass, cell_size=0.5) if ranks else (x, mass)
            deposit(u, x, moved, ranks.share(scale) if ranks else scale)
            smooth(u, v)
            loss = lc.sum(v * v) + (ranks.sum(lc.sum(moved)) if ranks else lc.sum(moved))
        tape.backward(loss)
        return loss.value, scale.grad.value, u.grad[INSIDE], mass.grad.numpy()

    own = [np.s_[:45], np.s_[45:45], np.s_[45:]][cluster.rank]
    *common, of_masses = differentiate(None, np.s_[:])
    for found, expected in zip(differentiate(cluster, own), [*common, of_masses[own]], strict=True):
        assert_allclose(found, expected, rtol=1e-12)


def test_particles_go_to_the_owners_of_their_cells(cluster):
    u, _ = fields(cluster)
    positions = np.random.default_rng(2).uniform(-1, SIDE - 1, (90, 2)).astype(np.float32)
    own = np.arange(90).reshape(3, 30)[cluster.rank]
    x, numbers = cluster.migrate(u.node, positions[own], own, origin=-1)
    owners = np.array([cluster.rank_of(u, np.floor(each + 1).astype(int)) for each in positions])
    assert_array_equal(numbers, np.flatnonzero(owners == cluster.rank))
    assert_array_equal(x, positions[owners == cluster.rank])


def test_a_restart_file_opens_on_any_number_of_ranks(cluster, folder):
    lc.save_tree(folder / "u.tree", fields(cluster)[0].tree)
    for u, _ in fields(), fields(cluster):
        u.tree.clear()
        lc.restore_tree(folder / "u.tree", u.tree)
        assert_array_equal(u[INSIDE], VALUES)


def count_in_pieces(path, what):
    pieces = [path.parent / piece.get("Source") for piece in ElementTree.parse(path).iter("Piece")]
    return sum(int(re.search(rb'NumberOf%s="(\d+)"' % what, piece.read_bytes())[1]) for piece in pieces)


def test_files_for_viewers_hold_what_all_ranks_have(cluster, folder):
    u, v = fields(cluster)
    lc.write_pvtu(folder / "grid.pvtu", {"heat": u, "next": v}, spacing=0.5)
    assert count_in_pieces(folder / "grid.pvtu", b"Cells") == VALUES.size
    assert 'Name="heat"' in (folder / "grid.pvtu").read_text()
    points = np.ones((5 * cluster.rank, 3))
    lc.write_pvtu(folder / "spray.pvtu", cluster, points, point_values={"mass": points[:, 0]})
    assert count_in_pieces(folder / "spray.pvtu", b"Points") == 15
    series = lc.VtkSeries(folder / "run.pvd")
    series.write_pvtu(0, u)
    series.write_pvtu(1, [u, v])
    assert len(list(ElementTree.parse(folder / "run.pvd").iter("DataSet"))) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda u, v: lc.active_values(u), "distributed"),
        (lambda u, v: lc.product(u), "distributed"),
        (lambda u, v: fields()[0].assign(u), "distributed"),
    ],
)
def test_what_would_give_one_part_is_refused(cluster, call, message):
    u, v = fields(cluster)
    with pytest.raises(lc.UsageError, match=message):
        call(u, v)
    assert_array_equal(u[INSIDE], VALUES)
