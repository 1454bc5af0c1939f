"""Segment many scans into one folder, doing only what earlier runs left to do."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lungseg.cohort.folder import BatchFolder, Entry, digest
from lungseg.cohort.inputs import expand_lists, find_scans
from lungseg.cohort.numbering import number_cases
from lungseg.cohort.recipe import Recipe
from lungseg.cohort.resources import free_bytes, share_out, usable_cores
from lungseg.cohort.runners import DaskRunner, LocalRunner, Runner
from lungseg.cohort.table import Summary, tabulate
from lungseg.errors import InputError
from lungseg.io.sources import is_volume_file
from lungseg.review import case

SEGMENT_JOB = "lungseg.cohort.job:run_job"


class Watcher:
    """Is told how a batch goes. This one does nothing with it."""

    def saw_file(self) -> None: ...

    def planned(self, scans: int, to_do: int, workers: str) -> None: ...

    def failed(self, entry: Entry, reason: str) -> None: ...

    def advanced(self) -> None: ...


@dataclass
class Result:
    """How many of this run's scans were segmented, kept as they were, or failed; and what the table now holds."""

    segmented: int = 0
    kept: int = 0
    failed: int = 0
    table: Summary = field(default_factory=Summary)


def run_batch(
    paths: Sequence[str | Path],
    output: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
    job_function: str = SEGMENT_JOB,
    **options: Any,
) -> Result:
    """`options` are the fields of `Recipe`. `job_function` names what a worker calls for each scan."""
    watcher, result = watcher or Watcher(), Result()
    recipe, inputs = Recipe.checked(**options), expand_lists(paths)
    with ExitStack() as stack:
        runner: Runner | None = stack.enter_context(DaskRunner(scheduler, jobs)) if scheduler else None
        batch = BatchFolder.create(output)
        stack.enter_context(batch.locked("run", 0, "another batch is running in this folder. Wait, or stop it."))
        entries, earlier = number_cases(batch, find_scans(inputs, batch, recipe.series, watcher.saw_file))
        if not any(entry.stamp or entry.dicom_key for entry in entries):
            raise InputError(f"No scan was found. {entries[0].problem}")
        _set_recipe(entries, recipe)
        batch.save_entries([*entries, *earlier])
        scans = {entry.case: entry for entry in entries}.values()
        to_do = [entry for entry in scans if not entry.problem and not _is_settled(batch, entry)]
        result.failed = sum(bool(entry.problem) for entry in scans)
        result.kept = len(scans) - len(to_do) - result.failed

        workers = "the Dask cluster"
        if to_do and runner is None:
            jobs, threads = share_out(len(to_do), usable_cores(), free_bytes(), jobs)
            runner, workers = stack.enter_context(LocalRunner(jobs, threads)), f"{jobs} at a time"
        watcher.planned(len(scans), len(to_do), workers)
        for entry in scans:
            if entry.problem:
                watcher.failed(entry, entry.problem)
        if to_do and runner:
            tabulate(batch)  # So that a run that is killed leaves a table that says what is pending.
            try:
                _work_through(to_do, batch, recipe, runner, job_function, result, watcher)
            except (KeyboardInterrupt, ConnectionError):
                runner.stop()
                tabulate(batch)
                raise
        result.table = tabulate(batch, finish=True)
    return result


def _set_recipe(entries: list[Entry], recipe: Recipe) -> None:
    wanted = recipe.digest
    for entry in entries:
        entry.recipe = wanted
        if recipe.series and entry.stamp and not entry.dicom_key and not is_volume_file(Path(entry.path)):
            entry.stamp = digest([entry.stamp, recipe.series])  # In a zip, another filter may pick another series.


def _is_settled(batch: BatchFolder, entry: Entry) -> bool:
    outcome, home = batch.outcome(entry.case), batch.case(entry.case)
    if (outcome.stamp, outcome.path, outcome.error) != (entry.stamp, entry.path, "") or not case.is_case(home):
        return False
    is_right = outcome.recipe == entry.recipe and not outcome.scan_changed and case.results_are_current(home)
    return is_right or case.has_decisions(home)


def _work_through(
    to_do: list[Entry],
    batch: BatchFolder,
    recipe: Recipe,
    runner: Runner,
    job_function: str,
    result: Result,
    watcher: Watcher,
) -> None:
    jobs = ({"folder": str(batch.root), "entry": vars(entry), "recipe": vars(recipe)} for entry in to_do)
    for job, reply in runner.run(job_function, jobs):
        if reply.error:
            entry = Entry(**job["entry"])
            batch.save_outcome(entry.case, replace(batch.outcome(entry.case), error=reply.error, details=reply.details))
            result.failed += 1
            watcher.failed(entry, reply.error)
        elif reply.value:
            result.segmented += 1
        else:
            result.kept += 1
        watcher.advanced()
