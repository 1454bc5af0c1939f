"""The Python packages that the engine needs, and how to get them into Slicer without touching what it bundles."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_PROJECT = Path(__file__).parents[2] / "pyproject.toml"
"""The extension ships it beside the engine."""


def missing() -> list[Requirement]:
    """Those that are for some platforms only are speed-ups, which the engine can do without."""
    requirements = map(Requirement, tomllib.loads(_PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"])
    return [requirement for requirement in requirements if not requirement.marker and not _is_met(requirement)]


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def pip_arguments(wanted: list[Requirement], scratch: Path) -> list[str]:
    """Every installed package that was not asked for is held at its version."""
    asked = {requirement.name.lower() for requirement in wanted}
    installed = {package.name for package in metadata.distributions() if package.name}
    held = scratch / "constraints.txt"
    pins = [f"{name}=={metadata.version(name)}\n" for name in sorted(installed) if name.lower() not in asked]
    held.write_text("".join(pins), encoding="utf-8")
    return ["-m", "pip", "install", "--retries", "1", "--constraint", str(held), *map(str, wanted)]


def offline_advice(wanted: list[Requirement]) -> str:
    quoted = " ".join(f'"{requirement}"' for requirement in wanted)
    return (
        "The packages could not be installed; this computer may be offline. On one that is online and has the same "
        f"Slicer, run\n    PythonSlicer -m pip download -d wheels {quoted}\nthen copy the folder here and run\n"
        f"    PythonSlicer -m pip install --no-index --find-links wheels {quoted}"
    )
