"""Packages on first use, with the real pip and a folder of wheels in place of the index."""

import os
import re
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lungseg.gui import requirements

ROOT = Path(__file__).resolve().parents[2]
DEPENDENCIES = [
    Requirement(text) for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
]


def add_wheel(folder, name, version, *needs):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(lines))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """The engine needs the package "lungpart", which this Slicer lacks."""
    folder, site, project = tmp_path / "wheels", tmp_path / "site", tmp_path / "pyproject.toml"
    folder.mkdir()
    site.mkdir()
    project.write_text('[project]\ndependencies = ["numpy>=2", "lungpart>=1"]')
    monkeypatch.setattr(requirements, "_PROJECT", project)
    monkeypatch.syspath_prepend(site)
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": 1, "FIND_LINKS": folder, "TARGET": site}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    return folder


def test_packages_are_installed_after_asking_and_the_work_then_goes_on(wheels, user, app, case):
    add_wheel(wheels, "lungpart", "1.0")
    assert not app.questions
    user.click("Open case", False)
    assert "needs these Python packages: lungpart." in app.questions[0]
    assert "cannot run without" in user.reads()
    user.click("Open case", True)
    assert "Installing Python packages" in user.reads()
    app.answers.append(case)
    user.wait_for_worker()
    assert metadata.version("lungpart") == "1.0"
    assert user.can_click("Apply")
    user.click("Open case", case)


@pytest.mark.parametrize("obstacle", ["offline", "it would replace numpy"])
def test_when_they_cannot_be_installed_nothing_is_and_the_message_says_what_to_install(wheels, user, obstacle):
    if obstacle != "offline":
        add_wheel(wheels, "lungpart", "1.0", "numpy>=99")
        add_wheel(wheels, "numpy", "99.0")
    user.click("Open case", True)
    user.wait_for_worker()
    assert 'pip install --no-index --find-links wheels "lungpart>=1"' in user.reads()
    assert not list((wheels.parent / "site").iterdir())


@pytest.mark.parametrize("release", ["5.10", "5.12"])
def test_a_new_slicer_gets_all_that_the_engine_needs_and_it_does_not_bundle(release, monkeypatch):
    pins = re.findall(r"^(\S+)==(\S+)", (ROOT / f"Testing/constraints/slicer-{release}.txt").read_text(), re.M)
    bundled = {canonicalize_name(name): version for name, version in pins}

    def version(name):
        if canonicalize_name(name) not in bundled:
            raise metadata.PackageNotFoundError(name)
        return bundled[canonicalize_name(name)]

    monkeypatch.setattr(metadata, "version", version)
    brought = [needed for needed in DEPENDENCIES if canonicalize_name(needed.name) in bundled]
    assert all(needed.specifier.contains(version(needed.name)) for needed in brought)
    assert requirements.missing() == [needed for needed in DEPENDENCIES if needed not in brought]
    monkeypatch.setattr(metadata, "version", lambda name: "0.1")
    assert not {canonicalize_name(needed.name) for needed in requirements.missing()} & set(bundled)
