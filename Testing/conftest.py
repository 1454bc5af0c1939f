"""Fixtures that are costly, and so shared by the whole suite."""

import shutil

import pytest
import SimpleITK as sitk

import lungseg


@pytest.fixture(scope="session")
def phantom():
    """The synthetic chest with disease."""
    from lungseg.simulation.phantom import synthetic_chest

    return synthetic_chest()


@pytest.fixture(scope="session")
def phantom_file(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "chest.nii"
    sitk.WriteImage(phantom.image, path)
    return path


@pytest.fixture(scope="session")
def segmented_phantom(phantom_file):
    """The default method's review of the phantom. Only to be read: decide on `phantom_review`."""
    return lungseg.segment(phantom_file)


@pytest.fixture
def phantom_review(segmented_phantom):
    return lungseg.Review(segmented_phantom.proposal, segmented_phantom.scan)


@pytest.fixture(scope="session")
def _saved_phantom(segmented_phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "case"
    lungseg.Review(segmented_phantom.proposal, segmented_phantom.scan).save(folder)
    return folder


@pytest.fixture
def phantom_case(_saved_phantom, tmp_path):
    """A case folder of the test's own."""
    return shutil.copytree(_saved_phantom, tmp_path / "case")
