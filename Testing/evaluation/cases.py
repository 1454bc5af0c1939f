"""The scans that are scored, and what each one shows."""

from dataclasses import dataclass
from fnmatch import fnmatch

from lungseg.io.read import read_mask
from Testing.evaluation.simulated.build import simulated_folder
from Testing.evaluation.simulated.recipes import RECIPES, Recipe
from Testing.real_ct import CT


@dataclass(frozen=True)
class Case:
    name: str
    patient: str
    """Its folder in ct/, such as train/lctsc_101."""
    near_normal: bool = False
    dense: bool = False
    effusion_free: bool = True
    recipe: Recipe | None = None

    @property
    def simulated(self):
        return self.recipe is not None

    @property
    def folder(self):
        return simulated_folder(self.recipe) if self.recipe else CT / self.patient

    @property
    def scan_path(self):
        return self.folder / ("dicom" if (self.folder / "dicom").is_dir() else "ct.nii.gz")

    def mask(self, name, grid):
        """lungs, tumour, lesions or effusion; None if the case has none."""
        path = self.folder / f"{name}.nii.gz"
        return read_mask(path, grid) if path.exists() else None


def _real(patient, **shows):
    return Case(patient.split("/")[1], patient, **shows)


def _simulated(recipe):
    dense = recipe.kind not in ("bowel gas", "effusion")
    return Case(recipe.name, f"train/{recipe.patient}", False, dense, recipe.kind != "effusion", recipe)


# docs/evaluation.md gives the reason for each grouping.
REAL = (
    _real("train/lctsc_101", near_normal=True),
    _real("train/lctsc_103", near_normal=True),
    _real("train/lctsc_202", dense=True),
    _real("train/lctsc_203", near_normal=True),
    _real("train/lidc_0001", near_normal=True),
    _real("train/lidc_0002", near_normal=True),
    _real("train/lidc_0028", near_normal=True),
    _real("train/lungdx_A0001", dense=True),
    _real("train/lungdx_A0002", dense=True),
    _real("check/lung1_001", dense=True, effusion_free=False),
    _real("check/lung1_008", dense=True, effusion_free=False),
    _real("check/lung1_016", dense=True, effusion_free=False),
    _real("check/lung1_024", dense=True, effusion_free=False),
    _real("check/ricord_001012", dense=True),
)
SIMULATED = tuple(map(_simulated, RECIPES))
CASES = {case.name: case for case in REAL + SIMULATED}


def matching(pattern):
    """The cases of a group (real, simulated, train, check), or those whose name fits a wildcard pattern."""
    groups = {"real": REAL, "simulated": SIMULATED}
    groups |= {part: [case for case in REAL if case.patient.startswith(part)] for part in ("train", "check")}
    return groups.get(pattern) or [case for case in CASES.values() if fnmatch(case.name, pattern)]
