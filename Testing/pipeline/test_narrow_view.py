import numpy as np
import pytest
import SimpleITK as sitk

import lungseg
from lungseg.simulation.phantom import synthetic_chest
from Testing.volumes import dice


@pytest.fixture(scope="module")
def chest():
    return synthetic_chest((4.0, 2.5, 2.5))


def segmented(chest, columns, rows=slice(None)):
    review = lungseg.segment(chest.image[columns, rows, :])
    return review, sitk.GetArrayFromImage(review.finish()), sitk.GetArrayFromImage(chest.lungs[columns, rows, :])


def test_a_view_of_one_lung_keeps_its_side_and_says_that_it_is_partial(chest, segmented_phantom):
    review, found, truth = segmented(chest, slice(chest.image.GetWidth() // 2))
    assert dice(found == 1, truth == 1) > 0.85
    assert "only part of the chest" in review.report()["reasons"][0]
    assert "field of view" not in str(segmented_phantom.report()["reasons"])


def test_a_view_of_the_heart_keeps_the_lungs_that_fill_its_corners(chest):
    _, rows, columns = np.nonzero(sitk.GetArrayFromImage(chest.lungs))
    middle, front = int(columns.mean()), int(rows.min()) - 4
    _, found, truth = segmented(chest, slice(middle - 34, middle + 34), slice(front, front + 64))
    assert min(dice(found == side, truth == side) for side in (1, 2)) > 0.85
