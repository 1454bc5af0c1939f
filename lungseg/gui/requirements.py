"""The Python packages that the engine needs, and how to get them into Slicer without touching what it bundles."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_PROJECT = Path(__file__).parents[2] / "pyproject.toml"
"""The extension ships it beside the engine."""
BUNDLED = {"numpy", "packaging", "pillow", "pydicom", "scipy", "simpleitk"}
"""Slicer 5.10 and 5.12 bring these, in versions that are new enough. Replacing one can break Slicer."""


def missing() -> list[Requirement]:
    listed = map(Requirement, tomllib.loads(_PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"])
    needed = (requirement for requirement in listed if not requirement.marker or requirement.marker.evaluate())
    return [wanted for wanted in needed if canonicalize_name(wanted.name) not in BUNDLED and not _is_met(wanted)]


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def pip_arguments(wanted: list[Requirement], scratch: Path) -> list[str]:
    """Every installed package that was not asked for is held at its version."""
    installed = {canonicalize_name(package.name) for package in metadata.distributions() if package.name}
    others = installed - {canonicalize_name(requirement.name) for requirement in wanted}
    held = scratch / "constraints.txt"
    held.write_text("".join(f"{name}=={metadata.version(name)}\n" for name in sorted(others)), encoding="utf-8")
    return ["install", "--only-binary=:all:", "--retries=1", "--constraint", str(held), *_specifiers(wanted)]


def _specifiers(wanted: list[Requirement]) -> list[str]:
    return [f"{requirement.name}{requirement.specifier}" for requirement in wanted]


def offline_advice(wanted: list[Requirement]) -> str:
    """The bundled versions are named, or pip would download for newer ones."""
    quoted = " ".join(f'"{text}"' for text in _specifiers(wanted))
    held = " ".join(f"{name}=={metadata.version(name)}" for name in ("numpy", "scipy"))
    return (
        "The packages could not be installed; Slicer's error log (Ctrl+0) says why. If this computer is offline: on "
        f"one that is online and has the same Slicer, run\n\nPythonSlicer -m pip download -d wheels {quoted} {held}"
        "\n\nCopy the folder here and run\n\n"
        f"PythonSlicer -m pip install --no-index --find-links wheels {quoted} {held}"
    )
