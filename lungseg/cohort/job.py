"""What a worker does with one scan: keep its case if that is still right, or else make it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import lungseg
from lungseg.cohort.dicom_index import series_of
from lungseg.cohort.folder import BatchFolder, Entry, Outcome
from lungseg.cohort.recipe import Recipe
from lungseg.cohort.verdicts import is_spoken_for
from lungseg.errors import InputError
from lungseg.io.dicom.choice import ALL
from lungseg.io.read import read_scan
from lungseg.io.scan import Scan
from lungseg.models.model import Model, load_model
from lungseg.review import case
from lungseg.review.review import Review


def run_job(job: dict[str, Any], segment: Callable[..., Review] | None = None) -> bool:
    """Whether the scan was segmented."""
    batch, entry, recipe = BatchFolder(job["folder"]), Entry(**job["entry"]), Recipe(**job["recipe"])
    if not batch.records.is_dir():
        raise InputError("This worker cannot see the output folder. Every worker needs it under the same path.")
    home, before = batch.case(entry.case), batch.outcome(entry.case)

    def read(hu_offset: float, orientation: str | None) -> Scan:
        source = series_of(batch, entry) if entry.dicom_key else entry.path
        series = None if recipe.series == ALL else recipe.series
        return read_scan(source, series=series, hu_offset=hu_offset, orientation=orientation)

    def keep(scan_changed: bool) -> bool:
        batch.save_outcome(entry.case, Outcome(entry.stamp, entry.path, before.recipe, scan_changed))
        return False

    def keep_as_reviewed() -> bool:
        try:
            link = case.read_source(home)
            return keep(not _is_scan_of(home, read(link.get("hu_offset", 0), link.get("orientation"))))
        except InputError:
            return keep(scan_changed=True)

    if is_spoken_for(batch, entry.case):
        return keep_as_reviewed()
    scan = read(recipe.hu_offset, recipe.orientation)
    if before.recipe == entry.recipe and case.results_are_current(home) and _is_scan_of(home, scan):
        return keep(scan_changed=False)
    options = recipe.options
    review = (segment or lungseg.segment)(
        scan,
        options.method,
        model=_model(recipe.model, recipe.model_fingerprint),
        inputs=options.inputs,
        refine=options.refine,
        keep_trachea=options.keep_trachea,
    )
    if is_spoken_for(batch, entry.case):  # Someone opened it meanwhile.
        return keep_as_reviewed()
    batch.save_outcome(entry.case, replace(before, recipe="", error="", details=""))
    review.save(home)
    batch.save_outcome(entry.case, Outcome(entry.stamp, entry.path, entry.recipe))
    return True


def _is_scan_of(home: Path, scan: Scan) -> bool:
    """If it is, and has moved, the case learns its new path."""
    try:
        Review.open(home, scan, refresh=False)
    except InputError:
        return False
    return True


@cache
def _model(path: str | None, fingerprint: str) -> Model:
    if (model := load_model(path)).fingerprint != fingerprint:
        raise InputError("The worker's model is not the one that the batch began with. Run the batch again.")
    return model
