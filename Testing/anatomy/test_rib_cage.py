import numpy as np
import pytest
from scipy import ndimage

from lungseg.anatomy.rib_cage import find_rib_cage
from lungseg.imaging.pyramid import smooth

Z, Y, X = 2.0 * (np.indices((70, 120, 150)) - np.reshape([35, 60, 75], (3, 1, 1, 1)))
RADIUS = np.hypot(Y, X)
RIBS = np.hypot(RADIUS - 80, Z % 24 - 12) < 5
SCAPULA = (np.abs(RADIUS - 102) < 2.5) & (X > 50) & (Y > 20) & (np.abs(Z) < 50)
JOINT = (np.hypot(X - Y, Z - 12) < 5) & (X > 0) & (RADIUS > 80) & (RADIUS < 102)
ARM = np.hypot(X + 132, Y) < 8
AORTA_WITH_CONTRAST = np.hypot(X - 10, Y) < 14


def cage_of(lungs, slice_cells=1):
    hu = np.where(RIBS | SCAPULA | JOINT | ARM | AORTA_WITH_CONTRAST, 800, np.where(lungs, -850, 30))
    hu = ndimage.uniform_filter1d(smooth(hu), slice_cells, axis=0)
    return find_rib_cage(hu, hu > 200, lungs, 75, 2.0)


def blocks(mask):
    return mask[::2, ::2, ::2]


@pytest.mark.parametrize("slice_cells", [1, 4])
def test_the_hull_follows_the_ribs_and_not_a_joined_scapula_or_an_arm(slice_cells):
    cage = cage_of((RADIUS < 73) & (np.abs(X) > 26), slice_cells)
    assert cage.ribs[blocks(RIBS)].mean() > 0.9
    assert cage.scapulae[blocks(SCAPULA)].mean() > 0.8
    assert not cage.ribs[blocks(ARM)].any()
    assert cage.hull[blocks(RADIUS < 78)].all()
    assert cage.volume_ml == pytest.approx(np.pi * 8.6**2 * 14, rel=0.08)


def test_the_ribs_hold_the_hull_out_over_an_opaque_part_of_a_lung():
    opaque = (X < 0) & (Y > 0) & (Y < 60)
    assert cage_of((RADIUS < 73) & (np.abs(X) > 26) & ~opaque).hull[blocks(opaque & (RADIUS < 73))].all()
