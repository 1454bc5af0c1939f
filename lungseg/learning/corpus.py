"""The training corpus: real patients with their lung outlines, and the cases simulated from them."""

import csv
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lungseg.anatomy.thorax import Thorax, find_thorax
from lungseg.fusion.region_growing import grow_lungs
from lungseg.imaging import morphology
from lungseg.io.read import read_mask, read_scan
from lungseg.review.render import PLEURA_HU
from lungseg.simulation.cases import simulate_case
from lungseg.simulation.chest import STEP_MM, UNKNOWN, LabelledChest
from lungseg.simulation.disease import DISEASES

DATA_CREDITS = {
    "lctsc_": "Lung CT Segmentation Challenge 2017 (Yang et al.), The Cancer Imaging Archive",
    "lidc_": "LIDC-IDRI (Armato et al.), The Cancer Imaging Archive",
    "lungdx_": "Lung-PET-CT-Dx (Li et al.), The Cancer Imaging Archive",
}
"""By the start of a patient's folder name."""


@dataclass(frozen=True)
class Case:
    """Number 0 is the patient as scanned; the others are simulated, each the same every time."""

    folder: Path
    number: int
    diseases: tuple[str, ...] = tuple(DISEASES)

    @property
    def patient(self) -> str:
        return self.folder.name

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(self.patient.encode()), self.number])

    def load(self) -> tuple[Thorax, np.ndarray]:
        """The thorax, and the truth on its lattice."""
        chest = labelled_patient(self.folder)
        if self.number:
            chest = simulate_case(chest, self.rng(), self.diseases)
        thorax = find_thorax(chest.to_scan())
        return thorax, thorax.lattice.nearest(chest.truth)


def patient_folders(data: Path) -> list[Path]:
    return sorted(folder for folder in data.iterdir() if (folder / "ct.nii.gz").exists() or (folder / "dicom").exists())


@cache
def labelled_patient(folder: Path) -> LabelledChest:
    """Lungs from the patient's contours, or else model-labelled by region growing. Real disease is left unknown."""
    thorax = find_thorax(read_scan(folder / "dicom" if (folder / "dicom").exists() else folder / "ct.nii.gz"))
    if (folder / "lungs.nii.gz").exists():
        truth = reference_on_lattice(read_mask(folder / "lungs.nii.gz", thorax.scan.grid), thorax)
    else:
        truth = _grown_outline(thorax)
    _close_over_vessels(truth, thorax)
    truth[_notches(truth, thorax)] = UNKNOWN
    if (folder / "probes.csv").exists():
        _mark_real_disease(truth, folder / "probes.csv", thorax)
    return LabelledChest(thorax.hu, truth)


def reference_on_lattice(reference: np.ndarray, thorax: Thorax) -> np.ndarray:
    """Contours tend to lie outside the air edge. Where there is such an edge, the outline is drawn back to it."""
    shares = [thorax.lattice.average(reference == side) for side in (1, 2)]
    lungs = shares[0] + shares[1] > 0.5
    air = lungs & (thorax.hu < PLEURA_HU)
    rim = ~morphology.erode(lungs, STEP_MM, STEP_MM) & morphology.dilate(air, 2 * STEP_MM, STEP_MM)
    lungs &= ~rim | morphology.close(air, STEP_MM, STEP_MM)
    return (np.where(shares[0] > shares[1], 1, 2) * (lungs & ~thorax.airways)).astype(np.uint8)


def _grown_outline(thorax: Thorax) -> np.ndarray:
    lungs = grow_lungs(thorax)
    near = morphology.dilate(lungs, STEP_MM, STEP_MM) & ~morphology.dilate(thorax.airways, STEP_MM, STEP_MM)
    return morphology.extend_labels(thorax.aerated, lungs | near & (thorax.hu < PLEURA_HU), steps=6)


def _close_over_vessels(truth: np.ndarray, thorax: Thorax) -> None:
    """Outlines differ in how far they follow vessels into the lung. A vessel with lung all round it is lung."""
    for side in (1, 2):
        lung = truth == side
        closed = morphology.fill_slices(morphology.close(lung, 6, STEP_MM)) & _off_diaphragm(lung)
        truth[closed & (truth == 0) & ~morphology.dilate(thorax.airways, STEP_MM, STEP_MM)] = side


def _off_diaphragm(lung: np.ndarray) -> np.ndarray:
    """Cells with lung somewhere below them: the dome of the diaphragm is a hole in its slices, too."""
    return np.logical_or.accumulate(lung, axis=0)


def _notches(truth: np.ndarray, thorax: Thorax) -> np.ndarray:
    """Dents in the outline away from the mediastinum, where an outline may have gone round disease."""
    lateral = np.abs(np.arange(truth.shape[2]) - thorax.midline) * STEP_MM > 60
    notches = np.zeros(truth.shape, bool)
    for side in (1, 2):
        lung = truth == side
        behind = np.arange(truth.shape[1])[:, None] > np.quantile(np.nonzero(lung)[1], 0.6)
        dents = morphology.close(lung, 24, STEP_MM) & (truth == 0) & lateral & behind & _off_diaphragm(lung)
        notches |= morphology.dilate(morphology.erode(dents, STEP_MM, STEP_MM), 6, STEP_MM)
    return notches & (truth == 0)


def _mark_real_disease(truth: np.ndarray, probes: Path, thorax: Thorax) -> None:
    """A dense probe is lung, and what surrounds it is unknown."""
    with probes.open(newline="") as table:
        dense = [row for row in csv.DictReader(table) if row["label"] != "outside" and row["finding"] != "aerated"]
    cells = np.ogrid[tuple(map(slice, truth.shape))]
    within_wall = morphology.close((truth == 1) | (truth == 2), 50, STEP_MM) & (np.abs(thorax.hu + 200) < 350)
    for row in dense:
        centre = thorax.lattice.from_scan(thorax.scan.grid.index_of([float(row[f"{axis}_mm"]) for axis in "xyz"]))
        distance_mm = np.sqrt(sum((axis - at) ** 2 for axis, at in zip(cells, centre, strict=True))) * STEP_MM
        radius_mm = float(row["radius_mm"])
        truth[(distance_mm < 6 * radius_mm) & (truth == 0) & within_wall] = UNKNOWN
        truth[distance_mm < radius_mm + STEP_MM] = 1 if row["label"] == "right" else 2
