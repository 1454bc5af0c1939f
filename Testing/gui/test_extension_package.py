"""The extension as CMake builds it, behind a stand-in for Slicer's macro that copies the files that it is given."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
MODULES = "LungFusionSeg", "LungPLS"
SLICER_CONFIG = """
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/nothing.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${Slicer_USE_FILE})
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    configure_file(${file} ${CMAKE_BINARY_DIR}/qt-scripted-modules/${file} COPYONLY)
  endforeach()
endfunction()
"""


def files_in(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in found if not any(part == "__pycache__" or part[0] == "." for part in path.parts)}


def build(source, folder):
    (folder / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (folder / "nothing.cmake").touch()
    subprocess.run(["cmake", "-S", source, "-B", folder / "build", f"-DSlicer_DIR={folder}"], check=True)
    return folder / "build" / "qt-scripted-modules"


def differences(source, package):
    wanted = {Path("pyproject.toml"), *("lungseg" / path for path in files_in(source / "lungseg"))}
    for module in MODULES:
        wanted |= files_in(source / module) - {Path("CMakeLists.txt")}
    return wanted ^ files_in(package)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("lungseg", *MODULES):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("CMakeLists.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def package(source, tmp_path_factory):
    return build(source, tmp_path_factory.mktemp("extension"))


def test_the_package_holds_every_file_of_the_engine_and_the_modules(source, package):
    assert not differences(source, package)


def test_a_file_that_the_lists_miss_is_noticed(source, package):
    forgotten = source / "LungPLS" / "Resources" / "forgotten.txt"
    forgotten.touch()
    assert differences(source, package) == {Path("Resources/forgotten.txt")}
    forgotten.unlink()


def test_the_packaged_modules_open_on_their_own_engine_before_any_package_is_installed(package):
    script = f"""
import pathlib, sys
from Testing.host.application import start
app = start()
for name in "click filelock jinja2 matplotlib platformdirs skimage sklearn threadpoolctl tqdm".split():
    sys.modules[name] = None
import importlib.metadata as metadata
bundled = metadata.version
metadata.version = lambda name: bundled("not-installed" if sys.modules.get(name, 1) is None else name)
app.modules_root = pathlib.Path({str(package)!r})
import numpy, slicer
slicer.util.addVolumeFromArray(numpy.zeros((4, 4, 4), "int16"))
for name in {MODULES}:
    app.select_module(name)
    app.process_events()
assert not app.take_errors()
assert not {{"SimpleITK", "scipy"}} & set(sys.modules), "slow imports delay Slicer's start"
print(sys.modules["lungseg"].__file__)
app.restart()
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert Path(run.stdout.strip()) == package / "lungseg" / "__init__.py"


def test_the_packaged_self_test_passes_with_its_worker_on_the_packaged_engine(package):
    script = f"""
import pathlib
from Testing.host.application import start
app = start()
app.modules_root = pathlib.Path({str(package)!r})
app.load("LungPLS")["LungPLSTest"]().runTest()
assert not app.take_errors()
print(app.widgets["LungPLS"].workspace.session.review.proposal.provenance["version"])
"""
    version = package / "lungseg" / "version.py"
    version.write_text(version.read_text() + '__version__ += "+packaged"\n')
    environment = os.environ | {"XDG_DATA_HOME": str(package.parent / "data")}
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.strip().endswith("+packaged")


def test_the_self_test_passes_from_a_source_checkout(user, app):
    app.load("LungFusionSeg")["LungFusionSegTest"]().runTest()
    assert user.can_click("Back to chunks")


@pytest.mark.parametrize("name", MODULES)
def test_a_module_has_its_title_help_and_icon(app, name):
    module = SimpleNamespace(path=str(app.module_path(name)))
    app.load(name)[name](module)
    assert module.title.startswith(("Lung", "Pathological"))
    assert "Segment lungs" in module.helpText
    assert Image.open(module.icon).size == (128, 128)


@pytest.mark.parametrize("name", MODULES)
def test_slicer_recognises_a_dropped_module(name):
    (script,) = (ROOT / name).glob("*.py")
    classes = {node.name: node for node in ast.parse(script.read_text()).body if isinstance(node, ast.ClassDef)}
    assert script.stem == name
    assert [base.id for base in classes[name].bases] == ["ScriptedLoadableModule"]
    assert {f"{name}Widget", f"{name}Test"} <= set(classes)


def test_the_catalogue_entry_and_pictures_match_the_cmake_project():
    cmake = (ROOT / "CMakeLists.txt").read_text()
    entry = json.loads((ROOT / "Resources" / f"{re.search(r'^project[(](.+)[)]', cmake, re.M)[1]}.json").read_text())
    assert {"$schema", "category", "scm_url"} <= set(entry)
    assert f'EXTENSION_HOMEPAGE "{entry["scm_url"].removesuffix(".git")}"' in cmake
    icon, screenshot = (Image.open(ROOT / path) for path in re.findall(r'/raw/main/([^"]+)"', cmake))
    assert icon.size == (128, 128)
    assert screenshot.width > 1000
