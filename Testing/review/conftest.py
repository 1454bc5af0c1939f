import pytest

from Testing.proposals import small_review


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study" / "case"


@pytest.fixture
def scan_file(tmp_path):
    (tmp_path / "Müller Jo 1961").mkdir()
    return tmp_path / "Müller Jo 1961" / "chest.nii"


@pytest.fixture
def saved(folder, scan_file):
    """A review with no decision yet, saved in `folder`."""
    review = small_review(scan_file)
    review.save(folder)
    return review
