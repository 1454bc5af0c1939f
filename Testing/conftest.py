"""The rules for skipping, and the fixtures that are costly and so shared by the whole suite."""

import shutil
from types import SimpleNamespace

import pytest
import SimpleITK as sitk

import lungseg
from lungseg.io.read import read_mask, read_scan
from lungseg.models.model import shipped_model
from lungseg.pipeline.analysis import analyse
from lungseg.simulation.phantom import synthetic_chest
from Testing.needs import missing_for
from Testing.real_ct import NO_REAL_CT


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that is skipped for anything but real CT")


class _Unavailable(pytest.File):
    def collect(self):
        pytest.skip(f"{self.path.name} needs {', '.join(missing_for(self.path))}")


def pytest_pycollect_makemodule(module_path, parent):
    return _Unavailable.from_parent(parent, path=module_path) if missing_for(module_path) else None


def _failing_skips(report, config):
    if report.skipped and config.getoption("--no-skips") and NO_REAL_CT not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failing_skips((yield), collector.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _failing_skips((yield), item.config)


@pytest.fixture(scope="session")
def phantom():
    """The synthetic chest with disease."""
    return synthetic_chest()


@pytest.fixture(scope="session")
def phantom_analysis(phantom):
    """What every method starts from: the thorax, the matched shape model and the tissue."""
    return analyse(read_scan(phantom.image), shipped_model())


@pytest.fixture(scope="session")
def phantom_cells(phantom, phantom_analysis):
    """The phantom's true `lungs`, `lesions` and `effusion` on the lattice."""
    thorax = phantom_analysis.thorax
    masks = {name: read_mask(getattr(phantom, name), thorax.scan.grid) for name in ("lungs", "lesions", "effusion")}
    return SimpleNamespace(**{name: thorax.lattice.nearest(mask) for name, mask in masks.items()})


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
