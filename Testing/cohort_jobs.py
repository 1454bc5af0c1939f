"""Cheap jobs for the batch runners' workers, which import them by name."""

import os
import time
from dataclasses import replace
from pathlib import Path

from lungseg.errors import InputError


def box_lungs(job):
    """The real job, with the hand-built proposal in place of the engine. A scan named "fatal" kills its worker."""
    from lungseg.cohort.job import run_job

    if "fatal" in job["entry"]["name"]:
        _die()
    return run_job(job, segment=_propose_boxes)


def _propose_boxes(scan, method, model, **options):
    from lungseg.review.review import Review
    from lungseg.version import __version__
    from Testing.proposals import small_proposal

    provenance = {
        "method": method,
        "version": __version__,
        "model": {"name": "boxes", "fingerprint": model.fingerprint},
    }
    return Review(replace(small_proposal(scan), provenance=provenance), scan)


def obey(job):
    print("A library's chatter on standard output")
    if job == "die":
        _die()
    if job == "refuse":
        raise InputError("This is no chest.")
    if job == "break":
        raise KeyError("bug")
    return {"job": job, "pid": os.getpid(), "parent": os.getppid()}


def thread_limits(job):
    import SimpleITK as sitk
    from threadpoolctl import threadpool_info

    from lungseg.threads import thread_count

    blas = [pool["num_threads"] for pool in threadpool_info()]
    return [thread_count(), sitk.ProcessObject.GetGlobalDefaultNumberOfThreads(), *blas]


def wait_at_gate(job):
    """Leaves a file named for its process and the parent, then waits until the folder holds a file named "open"."""
    gate = Path(job["gate"])
    (gate / f"at-{os.getpid()}-{os.getppid()}").touch()
    while not (gate / "open").exists():
        time.sleep(0.02)
    return job["number"]


def box_lungs_at_gate(job):
    wait_at_gate({"gate": Path(job["folder"]).parent, "number": 0})
    return box_lungs(job)


def _die():
    import psutil

    psutil.Process().kill()
