"""The lungs as closed surfaces in an STL file."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce, marching_cubes

from lungseg.io.grid import Grid

_FINEST_MM = 1.5
"""Finer voxels are averaged first; otherwise a thin-slice scan gives millions of triangles."""
_LEVEL = 0.499
"""Off the half, which averages often hit exactly, giving triangles without area."""
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_TITLE = b"LungSeg lungs, in millimetres. SPACE=LPS"


def write_stl(lungs: np.ndarray, grid: Grid, path: Path) -> None:
    """`lungs` is in the anatomical view. Each label gets a surface of its own."""
    corners = np.concatenate(
        [np.empty((0, 3, 3))]
        + [_surface(lungs[box] == label, box, grid) for label, box in enumerate(ndimage.find_objects(lungs), 1) if box]
    )
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(corners), _TRIANGLE)
    triangles["corners"] = corners
    triangles["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    with path.open("wb") as file:
        file.write(_TITLE.ljust(80) + len(triangles).to_bytes(4, "little"))
        file.write(triangles.data)


def _surface(inside: np.ndarray, box: tuple[slice, ...], grid: Grid) -> np.ndarray:
    """The corners of each triangle in LPS, anticlockwise as seen from outside."""
    block = np.maximum(1, _FINEST_MM // np.array(grid.spacing_mm)).astype(int)
    share = np.pad(block_reduce(inside, tuple(block), np.mean, func_kwargs={"dtype": np.float32}), 1)
    if share.max() < _LEVEL:
        return np.empty((0, 3, 3))
    vertices, faces, _, _ = marching_cubes(share, _LEVEL)
    corners = grid.point_of((vertices - 1) * block + (block - 1) / 2 + [part.start for part in box])[faces]
    signed_volume = np.vdot(corners[:, 0], np.cross(corners[:, 1], corners[:, 2]))
    return corners if signed_volume > 0 else corners[:, ::-1]
