"""The synthetic chest with a tissue step that is never wrong, so that the stages are tested apart from any model."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from lungseg.anatomy.thorax import Thorax, find_thorax
from lungseg.imaging.pyramid import halve, smooth
from lungseg.io.read import read_mask, read_scan
from lungseg.learning.pls_training import fit_pls_part, pls_examples
from lungseg.models.model import Model
from lungseg.pipeline.analysis import Analysis
from lungseg.pls.field import Field
from lungseg.pls.method import propose_pls
from lungseg.simulation.chest import EFFUSION
from lungseg.simulation.phantom import synthetic_chest
from lungseg.tissue.classify import Tissue
from Testing.volumes import ball

# LPS millimetres.
IN_RIGHT_LUNG, IN_TRACHEA, IN_LIVER, IN_STOMACH_GAS = (-80, 10, -125), (-2, -8, -20), (-65, -5, -235), (68, -36, -232)
ON_RIGHT_PLEURA = (-108, -2, -88)


@dataclass(frozen=True)
class Chest:
    thorax: Thorax
    tissue: Tissue
    truth: np.ndarray
    lesions: np.ndarray

    @property
    def lungs(self):
        return (self.truth == 1) | (self.truth == 2)

    @property
    def field(self):
        return Field.of(self.thorax, self.tissue)

    def ball(self, point_mm, radius_mm):
        lattice = self.thorax.lattice
        centre = lattice.from_scan(self.thorax.scan.grid.index_of(point_mm))
        return ball(lattice.shape, centre, radius_mm / lattice.step_mm)

    def painted(self, where, hu):
        thorax = self.thorax
        painted = np.where(where, np.float32(hu), thorax.hu)
        return replace(self, thorax=replace(thorax, hu=painted, aerated=thorax.aerated * ~where))

    def believing(self, where, lung):
        return replace(self, tissue=replace(self.tissue, lung=np.where(where, np.float32(lung), self.tissue.lung)))

    def walled_off(self, hu, wall_mm=6):
        """With a pocket in the right lung, and that pocket."""
        pocket = self.ball(IN_RIGHT_LUNG, 18)
        return self.painted(self.ball(IN_RIGHT_LUNG, 18 + wall_mm), 30).painted(pocket, hu), pocket

    def examples(self):
        return pls_examples(Analysis(self.thorax, None, self.tissue, Model()), self.truth)

    def propose(self, **options):
        return propose_pls(self.thorax, self.tissue, fitted_model(), **options)


@cache
def chest(disease):
    phantom = synthetic_chest(disease=disease)
    thorax = find_thorax(read_scan(phantom.image))
    lungs, lesions, effusion = (
        thorax.lattice.nearest(read_mask(image, thorax.scan.grid))
        for image in (phantom.lungs, phantom.lesions, phantom.effusion)
    )
    sides = np.where(np.indices(lungs.shape)[2] < thorax.midline, 1, 2).astype(np.uint8)
    tissue = Tissue(smooth(lungs > 0), smooth(effusion), sides, -halve(lungs > 0))
    return Chest(thorax, tissue, np.where(effusion, EFFUSION, lungs), lesions > 0)


@cache
def fitted_model():
    """Fitted on both chests. It tests that the stages fit together, and says nothing of accuracy."""
    healthy = chest(disease=False).examples()
    larger, smaller = (healthy | {"signs": healthy["signs"] * [1, size, size**2, 1, 1]} for size in (1.1, 0.9))
    return Model().with_part("pls", fit_pls_part([healthy, larger, smaller, chest(disease=True).examples()]))
