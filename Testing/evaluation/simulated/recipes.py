"""The simulated test cases: which disease, in which patient, scanned how."""

from dataclasses import dataclass
from functools import partial as painter

from Testing.evaluation.simulated import diseases as d

RIGHT, LEFT = 1, 2


@dataclass(frozen=True)
class Recipe:
    kind: str
    patient: str
    painters: tuple
    """Pairs of a side and what to paint there."""
    slice_mm: float
    noise_hu: float
    """Added to the scan's own."""
    sharp: bool = False

    @property
    def name(self):
        return f"{self.kind.replace(' ', '-')}_{self.patient.removeprefix('lctsc_')}"


def _both(paint):
    return (RIGHT, paint), (LEFT, paint)


def _recipe(kind, patient, scanner, *painters):
    return Recipe(kind, f"lctsc_{patient}", painters, *scanner)


PLAIN, NOISY, LOW_DOSE, THIN, THICK, SHARP = (3, 0), (3, 20), (3, 45), (2, 25), (5, 8), (5, 18, True)

RECIPES = (
    _recipe("pleural mass", 101, PLAIN, (RIGHT, painter(d.pleural_mass, place=(0.6, 0.5, 1), radius_mm=36))),
    _recipe("pleural mass", 103, THICK, (LEFT, painter(d.pleural_mass, place=(1, 0.6, 0.4), radius_mm=38))),
    _recipe("pleural mass", 203, THIN, (RIGHT, painter(d.pleural_mass, place=(0.45, 1, 0.5), radius_mm=44))),
    _recipe("hilar mass", 101, NOISY, (LEFT, painter(d.hilar_mass, radius_mm=28))),
    _recipe("hilar mass", 202, SHARP, (RIGHT, painter(d.hilar_mass, radius_mm=26, obstructed=(0.7, 0.9, 0.7)))),
    _recipe("hilar mass", 103, PLAIN, (RIGHT, painter(d.hilar_mass, radius_mm=32, obstructed=(0.5, 0.3, 1)))),
    _recipe("lobar consolidation", 103, NOISY, (RIGHT, painter(d.lobar_consolidation, lobe="upper"))),
    _recipe("lobar consolidation", 203, THICK, (LEFT, painter(d.lobar_consolidation, lobe="lower"))),
    _recipe("lobar consolidation", 202, PLAIN, (RIGHT, painter(d.lobar_consolidation, lobe="middle"))),
    _recipe("basal consolidation", 101, THIN, *_both(painter(d.basal_consolidation, reach=0.28))),
    _recipe("basal consolidation", 202, LOW_DOSE, (RIGHT, painter(d.basal_consolidation, reach=0.36))),
    _recipe("basal consolidation", 103, SHARP, (LEFT, painter(d.basal_consolidation, reach=0.33))),
    _recipe("ground glass", 101, THICK, *_both(painter(d.ground_glass, extent=0.35, density=0.45))),
    _recipe("ground glass", 202, THIN, *_both(painter(d.ground_glass, extent=0.55, density=0.35))),
    _recipe("ground glass", 203, NOISY, *_both(painter(d.ground_glass, extent=0.3, density=0.62))),
    _recipe("cavity", 103, LOW_DOSE, (RIGHT, painter(d.cavity, place=(0.85, 0.7, 0.6), radius_mm=30, wall_mm=7))),
    _recipe("cavity", 203, PLAIN, (LEFT, painter(d.cavity, place=(0.5, 0.8, 0.9), radius_mm=32, wall_mm=11))),
    _recipe("cavity", 202, THICK, (RIGHT, painter(d.cavity, place=(0.45, 1, 0.6), radius_mm=28, wall_mm=5))),
    _recipe("fibrosis", 101, PLAIN, *_both(painter(d.fibrosis, reach_mm=17))),
    _recipe("fibrosis", 103, THIN, *_both(painter(d.fibrosis, reach_mm=26))),
    _recipe("fibrosis", 203, SHARP, *_both(painter(d.fibrosis, reach_mm=12))),
    _recipe("whole lung", 101, NOISY, (LEFT, d.white_out)),
    _recipe("whole lung", 202, PLAIN, *_both(d.diffuse_damage)),
    _recipe("effusion", 101, THICK, (RIGHT, painter(d.effusion, volume_ml=650, collapse_mm=12))),
    _recipe("effusion", 103, PLAIN, *_both(painter(d.effusion, volume_ml=180))),
    _recipe("effusion", 203, LOW_DOSE, (LEFT, painter(d.effusion, volume_ml=400))),
    _recipe("bowel gas", 202, NOISY, (RIGHT, painter(d.bowel_gas, radius_mm=20))),
    _recipe("bowel gas", 203, THICK, (LEFT, painter(d.bowel_gas, radius_mm=24))),
)
