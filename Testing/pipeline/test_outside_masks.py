import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import InputError, Review
from lungseg.pipeline.options import Options
from lungseg.pipeline.outside_masks import read_outside_masks
from lungseg.pipeline.propose import propose
from Testing.volumes import dice


@pytest.fixture
def read(phantom, phantom_analysis):
    def read(labels):
        image = sitk.GetImageFromArray(labels.astype(np.uint8))
        image.CopyInformation(phantom.image)
        return read_outside_masks([image], phantom_analysis.thorax, phantom_analysis.tissue.lung)["mask-1"]

    return read


@pytest.fixture
def sides(phantom):
    return sitk.GetArrayFromImage(phantom.lungs)


@pytest.fixture
def muscle(phantom, sides):
    return (sitk.GetArrayFromImage(phantom.image) > 0) & (sides == 0)


def test_binary_two_sided_lobe_and_whole_body_masks_are_the_same_input(read, sides, muscle, phantom_cells):
    lobes = (sides > 0) * (10 * sides + np.arange(len(sides))[:, None, None] // 45)
    binary = read(255 * (sides > 0))
    assert dice(binary, phantom_cells.lungs > 0) > 0.98
    for labels in (sides, lobes, lobes + 5 * muscle):
        assert np.array_equal(read(labels), binary)


def test_a_file_for_each_lobe_is_one_input_and_another_tools_mask_is_another(phantom, phantom_analysis, read, sides):
    upper = np.arange(len(sides))[:, None, None] > np.median(np.nonzero(sides)[0])
    parts = [(sides == side) & level for side in (1, 2) for level in (upper, ~upper)]
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in (*parts, sides)]
    for image in images:
        image.CopyInformation(phantom.image)
    masks = read_outside_masks(images, phantom_analysis.thorax, phantom_analysis.tissue.lung)
    assert list(masks) == ["mask-1", "mask-2"]
    assert min(dice(mask, read(sides)) for mask in masks.values()) > 0.999


def test_a_mask_that_is_empty_or_of_other_organs_is_refused(read, muscle):
    for labels in (muscle, 0 * muscle):
        with pytest.raises(InputError):
            read(labels)


def test_an_outside_mask_is_named_in_the_proposal_and_can_be_the_only_input(phantom_analysis, phantom_cells):
    proposal = propose(phantom_analysis, Options(inputs=()), {"mask-1": phantom_cells.lungs > 0})
    assert proposal.provenance["options"]["inputs"] == list(proposal.layers) == ["mask-1"]
    core_ml = proposal.core.counts().sum() * proposal.grid.voxel_ml
    assert core_ml > 0.85 * np.count_nonzero(phantom_cells.lungs) * proposal.lattice.cell_ml


@pytest.mark.parametrize("lacking", ["the left lung", "the lower half"])
def test_a_mask_that_lacks_plain_lung_does_not_take_it_away(phantom, phantom_analysis, phantom_cells, sides, lacking):
    mask = phantom_cells.lungs == 1 if lacking == "the left lung" else phantom_cells.lungs > 0
    if lacking == "the lower half":
        mask[: int(np.median(np.nonzero(mask)[0]))] = False
    proposal = propose(phantom_analysis, Options(), {"mask-1": mask})
    lungs = sitk.GetArrayFromImage(Review(proposal, phantom_analysis.thorax.scan).finish())
    assert min(dice(lungs == side, sides == side) for side in (1, 2)) > 0.95
