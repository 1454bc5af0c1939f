import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import ConvexHull

from lungseg.learning.shape_surfaces import surface_of
from lungseg.shape.mesh import enclosed_ml, face_areas, unit, vertex_normals
from lungseg.shape.rasterise import rasterise
from lungseg.shape.sampling import sample
from Testing.volumes import ball, label_volumes, quick


def faces_of(hull):
    outward = (face_areas(hull.points, hull.simplices) * hull.equations[:, :3]).sum(1, keepdims=True) > 0
    return np.where(outward, hull.simplices, hull.simplices[:, ::-1])


@quick
@given(st.integers(0, 2**16))
def test_a_convex_mesh_fills_the_cells_behind_all_its_faces_even_where_the_grid_cuts_it(seed):
    hull = ConvexHull(np.random.default_rng(seed).uniform(-6, 26, (12, 3)))
    centres_mm = np.moveaxis(np.indices((9, 10, 11)), 0, -1) * 2.0
    expected = (centres_mm @ hull.equations[:, :3].T + hull.equations[:, 3] < 0).all(-1)
    assert np.array_equal(rasterise(hull.points, faces_of(hull), expected.shape, 2.0), expected)
    assert enclosed_ml(hull.points, faces_of(hull)) == pytest.approx(hull.volume / 1000)


def test_a_hollow_shape_whose_vertices_lie_on_the_rays_is_filled_exactly():
    shell = ball((16, 16, 16), 7.5, (7, 6, 7)) & ~ball((16, 16, 16), (7, 7, 9), 3)
    assert np.array_equal(rasterise(*surface_of(shell.astype(float), 3.0), shell.shape, 3.0), shell)


def test_a_mesh_that_is_inside_out_or_off_the_grid_fills_nothing():
    vertices, faces = surface_of(ball((9, 9, 9), 4, 3).astype(float), 1.0)
    assert not rasterise(vertices, faces[:, ::-1], (9, 9, 9), 1.0).any()
    for shift in 20 * np.r_[np.eye(3), -np.eye(3)]:
        assert not rasterise(vertices + shift, faces, (9, 9, 9), 1.0).any()


def test_the_normals_of_a_sphere_point_outwards():
    hull = ConvexHull(unit(np.random.default_rng(0).normal(size=(500, 3))))
    assert (vertex_normals(hull.points, faces_of(hull)) * hull.points).sum(1).min() > 0.95


@quick
@given(label_volumes(200))
def test_sampling_in_millimetres_agrees_with_scipy(volume):
    points_mm = np.random.default_rng(0).uniform(-3, 18, (4, 10, 3))
    expected = ndimage.map_coordinates(volume, np.moveaxis(points_mm, -1, 0) / 2, float, order=1, mode="nearest")
    assert np.allclose(sample(volume, points_mm, 2.0), expected, atol=0.7)
