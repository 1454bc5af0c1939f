"""Scans with reference masks: finding the pairs, and taking examples from them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.read import read_mask, read_scan
from lungseg.io.scan import Scan, voxel_hash
from lungseg.io.sources import VOLUME_SUFFIXES, is_volume_file
from lungseg.learning.corpus import reference_on_lattice
from lungseg.learning.example_cache import ExampleCache
from lungseg.learning.examples import CLASSES, Examples
from lungseg.learning.identity import Identity, identify
from lungseg.learning.region_examples import piece_examples, supervoxel_examples
from lungseg.pipeline.analysis import Analysis, analyse
from lungseg.tissue.classify import EFFUSION, LUNG, OTHER

Image: TypeAlias = str | Path | sitk.Image
LEAST_DICE = 0.5
"""With the tissue network's lungs. Below it, a mask is of another scan or of something else."""
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, VOLUME_SUFFIXES))})$", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[-_.](lungs?|mask|seg|labels?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Reference:
    scan: Image
    lungs: Image
    """Every label but 0 is lung."""
    effusion: Image | None = None
    unknown: Image | None = None
    """Where the masks say nothing."""


def references_in(folder: Path) -> list[Reference]:
    """ct or scan, or a folder dicom, beside lungs; and NAME beside NAME_lungs, _mask, _seg or _label."""
    volumes = {_SUFFIX.sub("", path.name): path for path in sorted(folder.glob("[!.]*")) if is_volume_file(path)}
    scan = volumes.get("ct") or volumes.get("scan") or folder / "dicom"
    if "lungs" in volumes and scan.exists():
        return [Reference(scan, volumes["lungs"], volumes.get("effusion"), volumes.get("tumour"))]
    scans = {name: volumes.get(_MASK_ENDING.sub("", name)) for name in volumes if _MASK_ENDING.search(name)}
    return [Reference(scan, volumes[name]) for name, scan in scans.items() if scan]


def reference_examples(reference: Reference, cache: ExampleCache) -> tuple[Identity, list[Examples]]:
    """For both methods."""
    scan = read_scan(reference.scan)
    given = (reference.lungs, reference.effusion, reference.unknown)
    masks = [None if source is None else read_mask(source, scan.grid) > 0 for source in given]
    hashes = [None if mask is None else voxel_hash(Scan(mask, scan.grid)) for mask in masks]
    identity = identify(scan.source, voxel_hash(scan))

    def make() -> dict[str, Examples]:
        analysis = analyse(scan, cache.model)
        numbers = _statements(analysis, reference, *masks)  # type: ignore[arg-type]
        kinds = np.append(-1, np.arange(numbers.max()) % len(CLASSES))
        pieces = piece_examples(analysis, numbers, kinds, with_rest=False)
        return {"fusion": pieces, "pls": supervoxel_examples(analysis, numbers, kinds)}

    return identity, list(cache.get([identity.scan, scan.grid.spacing, hashes], make).values())


def _statements(
    analysis: Analysis, reference: Reference, lungs: np.ndarray, effusion: np.ndarray | None, unknown: np.ndarray | None
) -> np.ndarray:
    """A statement for each side, class, and opinion of the tissue network, so that its mistakes are not drowned."""
    thorax, tissue = analysis.thorax, analysis.tissue
    lung, believed = reference_on_lattice(lungs.view(np.uint8), thorax) > 0, tissue.lung > 0.5
    if 2 * np.count_nonzero(lung & believed) < LEAST_DICE * (np.count_nonzero(lung) + np.count_nonzero(believed)):
        name = "A reference mask" if isinstance(reference.lungs, sitk.Image) else reference.lungs
        raise InputError(f"{name} does not outline the lungs of its scan. Check that the two belong together.")
    fluid = tissue.effusion > 0.5
    opinion = np.select([believed, fluid], [LUNG, EFFUSION], OTHER)
    stated = np.where(lung, LUNG, OTHER)
    if effusion is None:
        silent = fluid & ~lung  # A mask of the lungs alone does not say that fluid is no fluid.
    else:
        stated[thorax.lattice.nearest(effusion)], silent = EFFUSION, np.zeros_like(lung)
    if unknown is not None:
        silent |= thorax.lattice.nearest(unknown)
    return (1 + stated + len(CLASSES) * (opinion + len(CLASSES) * (tissue.sides == 2))) * ~silent
