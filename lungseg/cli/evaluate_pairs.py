"""Find the masks that `lungseg evaluate` is given, and pair results with references by name."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lungseg.cohort.folder import BatchFolder
from lungseg.errors import InputError
from lungseg.io.sources import VOLUME_SUFFIXES, is_volume_file
from lungseg.review import case

TUMOUR = "tumour.nii.gz"
_ROLES = "ct|scan|image|dicom|case|result|pred|lungs?|masks?|seg|segmentation|labels?|gt|truth|ref|reference|tumou?r"
_MOST_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Mask:
    name: str
    path: Path
    """A mask file, a case folder, or a folder with a lungs.nii.gz."""

    @property
    def is_case(self) -> bool:
        return case.is_case(self.path)

    def file(self) -> Path:
        if self.is_case:
            return case.result_path(self.path)
        return self.path / case.LUNGS if self.path.is_dir() else self.path


@dataclass(frozen=True)
class Pair:
    method: str
    result: Mask
    reference: Mask
    ignored: Path | None


def find_pairs(results: Sequence[Path], reference: Path, ignore: Path | None) -> tuple[list[Pair], list[str]]:
    """The pairs, and notes on what has no partner."""
    for path in (*results, reference, *([ignore] if ignore else [])):
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a mask, a case folder, or a folder of them.")
    references = _by_key([_single(reference)] if _is_single(reference) else _members(reference))
    ignored = _ignored(ignore, references) if ignore else {}

    methods: dict[Path, list[Mask]] = {}
    for path in dict.fromkeys(results):
        if not _is_single(path):
            methods[path] = _members(path)
        elif _is_single(reference):
            methods[path] = [Mask(_single(reference).name, path)]
        else:  # Several of one folder, as a shell's wildcard gives them, are one method.
            mask = _single(path)
            methods.setdefault(path.parent, []).append(mask)

    pairs, notes = [], []
    for method, masks in zip(_short_names(list(methods)), methods.values(), strict=True):
        found = _by_key(masks)
        if not found.keys() & references.keys():
            raise InputError(
                f"No result of {method} ({_listed(masks)}) has the name of a reference in {reference} "
                f"({_listed(references.values())}). Name them alike, or give one result and one reference."
            )
        pairs += [Pair(method, found[key], references[key], ignored.get(key)) for key in references if key in found]
        for lacking, ours, theirs in (("reference", found, references), ("result", references, found)):
            if alone := [mask for key, mask in ours.items() if key not in theirs]:
                notes.append(f"{method}: {len(alone)} left out for want of a {lacking}: {_listed(alone)}.")
    return pairs, notes


def _ignored(path: Path, references: dict[str, Mask]) -> dict[str, Path]:
    if not path.is_dir():
        if len(references) > 1:
            raise InputError(f"{path} is one mask, but there are many references. Give --ignore a folder of masks.")
        return dict.fromkeys(references, path)
    masks = _by_key(_members(path))
    files = {key: mask.path / TUMOUR if mask.path.is_dir() else mask.path for key, mask in masks.items()}
    if not (files := {key: file for key, file in files.items() if key in references and file.exists()}):
        raise InputError(f"{path} holds no NAME.nii.gz or NAME/{TUMOUR} with the name of a reference.")
    return files


def _is_single(path: Path) -> bool:
    return not path.is_dir() or case.is_case(path) or (path / case.LUNGS).is_file()


def _single(path: Path) -> Mask:
    return Mask(_name_in(Path(os.path.normpath(path.absolute()))), path)


def _members(folder: Path) -> list[Mask]:
    try:
        if (batch := BatchFolder(folder)).records.is_dir():
            masks = [Mask(_name_in(Path(entry.path)), batch.case(entry.case)) for entry in batch.entries()]
            masks = [mask for mask in masks if mask.is_case]
        else:
            paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            masks = [_single(path) for path in paths if (_is_single if path.is_dir() else is_volume_file)(path)]
    except OSError as error:
        raise InputError(f"{folder} cannot be read ({error.strerror}).") from None
    if not masks:
        raise InputError(f"{folder} holds no mask and no case folder.")
    return masks


def _name_in(path: Path) -> str:
    """The last part of the path that says more than what kind of file it is: p01 of p01/lungs.nii.gz."""
    suffixes = "|".join(map(re.escape, VOLUME_SUFFIXES))
    stem = re.sub(f"({suffixes})$", "", path.name, flags=re.IGNORECASE)
    names = (name for name in (stem, *reversed(path.parent.parts)) if not re.fullmatch(_ROLES, _key(name)))
    return next(names, stem)


def _key(name: str) -> str:
    return re.sub(f"([-_. ]({_ROLES}))+$", "", name.casefold())


def _by_key(masks: Iterable[Mask]) -> dict[str, Mask]:
    keyed: dict[str, Mask] = {}
    for mask in masks:
        if (other := keyed.setdefault(_key(mask.name), mask)) != mask:
            raise InputError(f"{other.path} and {mask.path} have the same name for pairing. Rename or move one.")
    return keyed


def _short_names(paths: list[Path]) -> list[str]:
    names = [path.resolve().name for path in paths]
    return names if len(set(names)) == len(names) else list(map(str, paths))


def _listed(masks: Iterable[Mask]) -> str:
    names = [mask.name for mask in masks]
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + ", ..." * (len(names) > _MOST_NAMES_SHOWN)
