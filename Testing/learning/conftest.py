import platformdirs
import pytest

from lungseg import TrainingSet


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """In place of the user's data and cache directories."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_, **__: home / "data")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: home / "cache")
    return home


@pytest.fixture
def training_set(tmp_path):
    return TrainingSet(tmp_path / "set")
