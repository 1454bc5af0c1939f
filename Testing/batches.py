"""Small batches for tests, and as many finished cases as a benchmark wants."""

import csv
import json
import os
import time
from concurrent.futures import Future
from dataclasses import replace
from pkgutil import resolve_name
from unittest import mock

import numpy as np
import psutil

from lungseg.cohort.batch import run_batch
from lungseg.cohort.folder import BatchFolder, Outcome, case_name
from lungseg.cohort.runners import Runner
from lungseg.cohort.stamps import stamp_of_file
from lungseg.cohort.worker import Reply
from lungseg.errors import InputError
from lungseg.io.write import write_scan
from lungseg.review import case
from Testing.proposals import small_scan

BOX_LUNGS = "Testing.cohort_jobs:box_lungs"


class InThisProcess(Runner):
    """Spares a test the second that a worker takes to start."""

    def __init__(self, jobs, threads):
        pass

    def stop(self):
        pass

    def _capacity(self):
        return 1

    def _submit(self, function, job):
        future = Future()
        try:
            future.set_result(Reply(resolve_name(function)(json.loads(json.dumps(job)))))
        except InputError as refusal:
            future.set_result(Reply(error=str(refusal)))
        return future


def quick_batch(paths, output, **options):
    with mock.patch("lungseg.cohort.batch.LocalRunner", InThisProcess):
        return run_batch(paths, output, **{"job_function": BOX_LUNGS} | options)


def write_scans(folder, *names, seed=0):
    """Each another scan of the box chest."""
    for number, name in enumerate(names, seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_scan(small_scan(number), folder / name)
    return folder


def table_of(output):
    with (output / "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rows_of(output):
    return {row["scan"]: row for row in table_of(output)}


def files_of(folder):
    """What tells whether anything in it was written."""
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("[!.]*") if path.is_file()}


def set_risk(case_folder, risk, *reasons):
    report = case.read_report(case_folder) | {"risk": risk, "needs_review": bool(reasons), "reasons": reasons}
    case.write_json(case_folder / case.REPORT, "report", report)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def finished_batch(scans, output, count):
    """`count` finished cases, copied from a real one but each with its own figures. The scans are empty files."""
    quick_batch([write_scans(scans, "scan-000000.nii")], output)
    batch, random = BatchFolder(output), np.random.default_rng(0)
    [first] = batch.entries()
    model, entries = batch.case(first.case), [first]
    report = case.read_report(model)
    for number in range(1, count):
        path = scans.resolve() / f"scan-{number:06d}.nii"
        path.touch()
        entry = replace(first, name=path.name, path=str(path), stamp=stamp_of_file(path), case=case_name(number + 1))
        entries.append(entry)
        home = batch.case(entry.case)
        home.mkdir()
        for file in model.iterdir():
            if file.name != case.REPORT:
                os.link(file, home / file.name)
        (home / case.REPORT).write_text(json.dumps(made_up_report(report, random), indent=1))
        outcome = Outcome(entry.stamp, entry.path, entry.recipe)
        with mock.patch("os.fsync"):
            batch.save_outcome(entry.case, outcome)
    batch.save_entries(entries)


def made_up_report(report, random):
    volume_ml, risk = random.normal(4800, 1000), round(random.beta(1, 3), 3)
    mean_hu = -820 - (volume_ml - 4800) / 30 + random.normal(0, 20) + 150 * risk**2
    measurements = {
        part: report["measurements"][part] | {"volume_ml": round(share * volume_ml, 2), "mean_hu": round(mean_hu, 2)}
        for part, share in (("right", 0.54), ("left", 0.46), ("both", 1))
    }
    reasons = ["A made-up reason to look at this case."] if risk > 0.5 else []
    return report | {"risk": risk, "needs_review": bool(reasons), "reasons": reasons, "measurements": measurements}


def waiting_at(gate):
    """The process and its parent, of each job that has come to `wait_at_gate`."""
    return [tuple(map(int, path.name.split("-")[1:])) for path in gate.glob("at-*")]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
