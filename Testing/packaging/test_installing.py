"""LungSeg as a user installs it, away from the checkout. Its libraries are borrowed, so nothing is downloaded."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import lungseg

ROOT = Path(__file__).resolve().parents[2]
IN_SLICER = {"slicer", "qt", "ctk", "vtk", "vtkmodules", "SampleData", "packaging"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, target):
    offline = "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--no-compile"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source)
    return target


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files if path.name[0] != "."}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "lungseg", folder / "lungseg", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built from the source distribution, so that this is tested too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=folder)
    return folder / f"lungseg-{lungseg.__version__}-py3-none-any.whl"


@pytest.fixture(params=["wheel", "git"])
def installed(request, source, tmp_path):
    if request.param == "wheel":
        return install(request.getfixturevalue("wheel"), tmp_path / "site")
    repository = shutil.copytree(source, tmp_path / "repository")
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for step in (["init"], ["add", "."], ["commit", "--message=All"]):
        run(*git, *step, cwd=repository)
    return install(f"git+{repository.as_uri()}", tmp_path / "site")


def test_an_installed_copy_is_whole_and_runs_the_demo(installed, source, tmp_path):
    assert files_in(installed / "lungseg") == files_in(source / "lungseg")
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}
    assert run(sys.executable, "-c", "import lungseg; print(lungseg.__file__)", **away).startswith(str(installed))
    run(shutil.which("lungseg", path=installed / "bin"), "demo", "-o", "case", **away)
    assert {"lungs.nii.gz", "effusion.nii.gz", "overview.png"} <= {path.name for path in (tmp_path / "case").iterdir()}
    assert "needs_review" in json.loads((tmp_path / "case" / "report.json").read_text(encoding="utf-8"))


def test_the_wheel_holds_the_templates_the_licence_and_under_10_mb_of_models(wheel):
    with zipfile.ZipFile(wheel) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    assert {"lungseg/models/shipped.lungseg", "lungseg/cohort/templates/cohort.html"} <= set(sizes)
    assert any(name.endswith("/LICENSE") for name in sizes)
    assert sum(size for name, size in sizes.items() if name.startswith("lungseg/models/")) < 10_000_000


def test_the_engine_imports_exactly_the_libraries_that_it_declares():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra in ("dicom-seg", "cluster") for line in project["optional-dependencies"][extra]]
    declared = {Requirement(line).name.lower() for line in project["dependencies"] + extras}
    imported = set()
    for path in (ROOT / "lungseg").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    libraries = imported - sys.stdlib_module_names - IN_SLICER - {"lungseg"}
    assert {owners.get(name, [name])[0].lower() for name in libraries} == declared
