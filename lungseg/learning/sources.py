"""Sort what `train` is given into training sets, cases, scans with masks, and masks alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lungseg.errors import InputError
from lungseg.io.sources import is_volume_file
from lungseg.learning.places import folders_under
from lungseg.learning.reference_masks import Image, Reference, references_in
from lungseg.learning.training_set import SUFFIX, TrainingSet, is_training_set
from lungseg.review import case
from lungseg.review.review import Review

Source = str | Path | TrainingSet | Review | Reference | tuple[Image, Image]


@dataclass
class Sources:
    sets: list[TrainingSet] = field(default_factory=list)
    entries: list[Path] = field(default_factory=list)
    """Single files of a training set."""
    reviews: list[Review | Path] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    """With no scan. They serve the shape model alone."""
    refused: list[str] = field(default_factory=list)

    @classmethod
    def sort(cls, sources: Iterable[Source], with_masks: bool) -> "Sources":
        found = cls()
        for source in sources:
            if isinstance(source, TrainingSet):
                found.sets.append(source)
            elif isinstance(source, Review):
                found.reviews.append(source)
            elif isinstance(source, Reference | tuple):
                found.references.append(source if isinstance(source, Reference) else Reference(*source))
            else:
                found._add_path(Path(source).expanduser(), with_masks)
        return found

    def _add_path(self, path: Path, with_masks: bool) -> None:
        if path.is_dir() or path == TrainingSet().folder:
            if not sum(self._add_folder(folder, with_masks) for folder in folders_under(path, _is_ours)):
                self.refused.append(
                    f"{path} holds no examples, no case, and no scan with a mask (ct.nii.gz beside lungs.nii.gz, "
                    "or NAME.nii.gz beside NAME_lungs.nii.gz)."
                )
        elif not path.exists():
            raise InputError(f"{path} does not exist. Give a case, a training set, or a folder of scans with masks.")
        elif path.suffix == SUFFIX:
            self.entries.append(path)
        elif with_masks and is_volume_file(path):
            self.masks.append(path)
        else:
            self.refused.append(f"{path} is no case or training set. For one scan and its mask, use --pair SCAN MASK.")

    def _add_folder(self, folder: Path, with_masks: bool) -> bool:
        if _was_case(folder):
            self.reviews.append(folder)
        elif is_training_set(folder):
            self.sets.append(TrainingSet(folder))
        elif references := references_in(folder):
            self.references += references
        elif with_masks and (masks := [path for path in sorted(folder.glob("[!.]*")) if is_volume_file(path)]):
            self.masks += masks
        else:
            return False
        return True


def _was_case(folder: Path) -> bool:
    """Even a damaged one, whose automatic mask must not pass for a reference."""
    return case.is_case(folder) or (folder / case.DECISIONS).exists()


def _is_ours(folder: Path) -> bool:
    return _was_case(folder) or folder.name == "dicom"
