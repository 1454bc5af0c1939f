"""Simulated scans of the training patients, with their truth. Each is painted once and kept."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungseg import simulation
from lungseg.imaging import morphology
from lungseg.learning.corpus import labelled_patient
from lungseg.simulation.chest import STEP_MM, LabelledChest
from lungseg.simulation.disease import paint_disease
from lungseg.simulation.neighbours import paint_effusion
from lungseg.simulation.variation import vary_acquisition, vary_anatomy, vary_tissues
from lungseg.storage import read_archive, write_archive
from Testing.evaluation.cache import CACHE, digest
from Testing.real_ct import CT

LESION = 4
"""In the truth: solid lesion, which the site with another convention leaves out of the lung."""
CONSOLIDATIONS = ("lobar consolidation", "dependent consolidation", "patchy consolidation")


@dataclass(frozen=True)
class Simulated:
    patient: str
    kind: str
    """lesions, consolidation, ground glass or healthy."""
    number: int = 0

    @property
    def name(self):
        return f"{self.patient}-{self.kind.replace(' ', '-')}-{self.number}"

    def chest(self):
        painters = digest([Path(__file__), *Path(simulation.__file__).parent.glob("*.py")])
        path = CACHE / "teaching" / painters / f"{self.name}.lungseg"
        if not path.exists():
            chest = self._paint()
            path.parent.mkdir(parents=True, exist_ok=True)
            write_archive(path, "chest", 1, {}, {"hu": chest.to_scan().hu, "truth": chest.truth})
        return LabelledChest(**read_archive(path, "chest", 1)[1])

    def _paint(self):
        rng = np.random.default_rng([1, zlib.crc32(self.name.encode())])
        chest = labelled_patient(CT / "train" / self.patient)
        if self.kind == "healthy":
            return chest
        chest = vary_tissues(vary_anatomy(chest, rng), rng)
        for side in (1, 2):
            if self.kind == "lesions":
                chest = _with_lesion(chest, side, rng)
            else:
                kind = CONSOLIDATIONS[(self.number + side) % 3] if self.kind == "consolidation" else self.kind
                chest = paint_disease(chest, kind, side, rng)
        # Fluid lies where consolidation does, so calling everything dense "lung" is no way to pass.
        if self.number % 3 == 0:
            chest = paint_effusion(chest, int(rng.integers(1, 3)), rng)
        return vary_acquisition(chest, rng)


def _with_lesion(chest, side, rng):
    painted = paint_disease(chest, "mass", side, rng)
    filled = morphology.close(painted.hu - chest.hu > 300, 4, STEP_MM)
    solid = filled & (painted.hu > -300) & (chest.truth == side)
    return LabelledChest(painted.hu, np.where(solid, np.uint8(LESION), chest.truth))
