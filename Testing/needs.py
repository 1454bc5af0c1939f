"""What some test files need and pip cannot install. Without it they are skipped, with the reason."""

from ctypes.util import find_library
from functools import cache
from importlib.util import find_spec
from shutil import which

_DEBIAN_LIBRARIES = {
    "OSMesa": "libosmesa6",
    "GL": "libgl1",
    "Xext": "libxext6",
    "glib-2.0": "libglib2.0-0",
    "fontconfig": "libfontconfig1",
}
_PROGRAMS = {"test_extension_package.py": ("cmake", "make"), "test_installing.py": ("git",)}


def missing_for(path):
    missing = [program for program in _PROGRAMS.get(path.name, ()) if not which(program)]
    return missing + (_missing_for_host() if path.parent.name in ("gui", "host") else [])


@cache
def _missing_for_host():
    if not (find_spec("slicer") and find_spec("PyQt5")):
        return ["slicer-core and PyQt5, which the dev extra brings on x86-64 Linux up to Python 3.13"]
    return [package for library, package in _DEBIAN_LIBRARIES.items() if not find_library(library)]
