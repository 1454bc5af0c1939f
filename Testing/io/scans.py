"""A small chest, and what it means for two scans to be the same."""

from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError
from lungseg.io.read import read_scan
from lungseg.io.scan import voxel_hash
from lungseg.simulation.phantom import synthetic_chest


@cache
def _chest():
    return sitk.Clamp(synthetic_chest((4, 3, 3)).image, sitk.sitkInt16, -1024, 3071)


def chest():
    """24 slices of 12 mm, with oblong pixels and no symmetry."""
    return _chest()[::2, :, 4:76:3]


def values():
    return sitk.GetArrayFromImage(chest())


def like_chest(array):
    image = sitk.GetImageFromArray(array)
    image.CopyInformation(chest())
    return image


def written(image, path):
    sitk.WriteImage(image, path, useCompression=True)
    return path


def assert_is_the_chest(scan, reference=None):
    """The same voxels at the same places in the patient, and nothing to review."""
    clean = read_scan(reference or chest())
    np.testing.assert_array_equal(scan.hu, clean.hu)
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]) * (np.array(clean.hu.shape) - 1)
    np.testing.assert_allclose(scan.grid.point_of(corners), clean.grid.point_of(corners), atol=0.01)
    assert scan.hu.dtype == np.int16 and scan.hu.flags.c_contiguous
    assert voxel_hash(scan) == voxel_hash(clean)
    assert not scan.concerns and not scan.regridded


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read_scan(source, **options)
    return str(caught.value)
