"""Fit every part of a model from the training corpus."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from lungseg.errors import InputError
from lungseg.learning.chunk_fitting import fit_chunk_part, join
from lungseg.learning.corpus import DATA_CREDITS, Case, patient_folders
from lungseg.learning.pls_training import fit_pls_part
from lungseg.learning.rebuild_steps import Steps
from lungseg.learning.shape_training import fit_shape_part
from lungseg.learning.tissue_fitting import fit_tissue_part
from lungseg.models.model import Model
from lungseg.simulation.disease import DISEASES
from lungseg.storage import Arrays, nest
from lungseg.version import __version__

GROUPS = 3
Patients = frozenset[str]


@dataclass(frozen=True)
class Recipe:
    cases_per_patient: int = 48
    """The scan as it is, and simulated ones."""
    without: tuple[str, ...] = ()
    """Kinds of disease that are not simulated."""

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.without) - set(DISEASES)):
            raise InputError(f"No disease {unknown[0]!r} is simulated. There are {', '.join(DISEASES)}.")
        if set(self.without) == set(DISEASES):
            raise InputError("At least one kind of disease must be simulated.")

    def cases(self, folders: list[Path]) -> list[Case]:
        diseases = tuple(kind for kind in DISEASES if kind not in self.without)
        return [Case(folder, number, diseases) for folder in folders for number in range(self.cases_per_patient)]


def rebuild(
    data: Path, recipe: Recipe, held_out: bool = False, jobs: int = 1, cache: Path | None = None
) -> list[Model]:
    """The model of all patients in `data`, followed if `held_out` by one without each of three groups of them.

    Chunks are described by a tissue network that has not seen their patient, or the classifiers would trust it too
    much. For a held-out model, that network has not seen the held-out group either.
    """
    folders = patient_folders(data)
    if len(folders) < GROUPS or not (data / "shapes").is_dir():
        raise InputError(f"{data} needs a folder of masks named shapes, and at least {GROUPS} patients' folders.")
    steps = Steps(fit_shape_part(sorted((data / "shapes").glob("*.nii.gz"))), cache)
    everyone = frozenset(folder.name for folder in folders)
    groups = [frozenset(folder.name for folder in folders[first::GROUPS]) for first in range(GROUPS)]
    group_of = {patient: group for group in groups for patient in group}
    cohorts = [everyone, *(everyone - group for group in groups if held_out)]
    run = partial(_run, jobs=jobs)

    cases = recipe.cases(folders)
    cells = run("Simulating", [partial(steps.tissue_examples, case) for case in cases])
    wanted = list(dict.fromkeys(cohort - group for cohort in cohorts for group in (frozenset(), *groups)))
    fits = [partial(fit_tissue_part, _of(patients, cases, cells)) for patients in wanted]
    networks = dict(zip(wanted, run("Fitting networks", fits), strict=True))

    def networks_for(case: Case) -> dict[Patients, Arrays]:
        return {cohort: networks[cohort - group_of[case.patient]] for cohort in cohorts if case.patient in cohort}

    cases = [case for case in cases if case.number < max(recipe.cases_per_patient // 4, 3)]
    regions = run("Cutting chunks", [partial(steps.region_examples, case, networks_for(case)) for case in cases])
    models = []
    for cohort in cohorts:
        parts = {"shape": steps.shape_part, "tissue": networks[cohort]}
        parts |= _region_parts([found[cohort] for found in regions if cohort in found])
        arrays = {key: array for name, part in parts.items() for key, array in nest(name, part).items()}
        models.append(Model(arrays, _card(cohort, cohort == everyone, recipe, steps.shape_part)))
    return models


def _run(step: str, tasks: Sequence[Callable[[], Any]], jobs: int) -> list[Any]:
    results = Parallel(jobs, return_as="generator")(delayed(_on_one_thread)(task) for task in tasks)
    return list(tqdm(results, step, total=len(tasks), disable=None))


def _on_one_thread(task: Callable[[], Any]) -> Any:
    """So that the model does not depend on the number of cores."""
    with threadpool_limits(1, "blas"):
        return task()


def _of(patients: Patients, cases: Iterable[Case], examples: Iterable[Arrays | None]) -> list[Arrays]:
    return [found for case, found in zip(cases, examples, strict=True) if found and case.patient in patients]


def _region_parts(examples: list[tuple[Arrays, Arrays]]) -> dict[str, Arrays]:
    pieces = join([of_fusion for of_fusion, _ in examples])
    pieces |= {name: pieces[name].astype(np.float16).astype(np.float32) for name in ("quantiles", "context", "shares")}
    return {
        "chunks": fit_chunk_part(pieces) | nest("examples", pieces),
        "pls": fit_pls_part([of_pls for _, of_pls in examples]),
    }


def _card(patients: Patients, is_whole: bool, recipe: Recipe, shape_part: Arrays) -> dict[str, Any]:
    return {
        "name": f"lungseg-{__version__}" + ("" if is_whole else "-held-out"),
        "patients": sorted(patients),
        "cases_per_patient": recipe.cases_per_patient,
        "diseases": [kind for kind in DISEASES if kind not in recipe.without],
        "shapes": int(shape_part["used"].sum()),
        "data": [credit for prefix, credit in DATA_CREDITS.items() if any(p.startswith(prefix) for p in patients)],
    }
