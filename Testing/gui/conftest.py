"""Every test here runs in the Slicer host, and fails on a VTK error or an exception in a slot or observer."""

import shutil

import pytest
import SimpleITK as sitk

from Testing.proposals import small_review


@pytest.fixture
def app(tmp_path, monkeypatch):
    from PyQt5 import QtCore

    from Testing.host.application import start

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LOGNAME", "ada")
    app = start()
    app.questions.clear()
    yield app
    app.restart()
    QtCore.QSettings().clear()
    assert not app.take_errors()


@pytest.fixture
def user(app):
    from Testing.gui.reviewer import Reviewer

    app.select_module("LungFusionSeg")
    return Reviewer(app)


@pytest.fixture(scope="session")
def chest():
    """The synthetic chest, coarse so that the worker is quick."""
    from lungseg.simulation.phantom import synthetic_chest

    return synthetic_chest((4.0, 2.5, 2.5))


@pytest.fixture(scope="session")
def chest_file(chest, tmp_path_factory):
    path = tmp_path_factory.mktemp("chest") / "synthetic.nii"
    sitk.WriteImage(chest.image, path)
    return path


@pytest.fixture(scope="session")
def _small_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    small_review(folder / "chest.nii").save(folder / "case")
    return folder


@pytest.fixture
def case(_small_study, tmp_path):
    """The hand-built case, as the command line would have left it."""
    return shutil.copytree(_small_study / "case", tmp_path / "case")


@pytest.fixture
def scan_file(_small_study):
    return _small_study / "chest.nii"


@pytest.fixture
def reviewing(user, case, scan_file):
    """The user has loaded the scan and opened its case. The list is MIXED, MASS, FLUID, BUBBLE, SLIVERS."""
    user.load_volume(scan_file)
    user.click("Open case", case)
    return user
