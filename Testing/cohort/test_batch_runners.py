import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lungseg.cohort.batch import run_batch
from lungseg.cohort.resources import BYTES_PER_JOB, share_out
from lungseg.cohort.runners import LocalRunner
from Testing.batches import BOX_LUNGS, has_ended, rows_of, wait_until, waiting_at, write_scans

JOBS = "Testing.cohort_jobs"


def test_a_crash_a_refusal_or_a_bug_costs_its_own_job_only():
    with LocalRunner(jobs=2, threads=1) as runner:
        replies = dict(runner.run(f"{JOBS}:obey", ["one", "die", "two", "refuse", "break", "drei ü"]))
    assert [replies[job].value["job"] for job in ("one", "two", "drei ü")] == ["one", "two", "drei ü"]
    assert "The worker" in replies["die"].error
    assert (replies["refuse"].error, replies["refuse"].details) == ("This is no chest.", "")
    assert replies["break"].error == "KeyError: 'bug'" and "Traceback" in replies["break"].details
    assert all(has_ended(reply.value["pid"]) for reply in replies.values() if reply.value)


def test_jobs_run_side_by_side(tmp_path):
    with LocalRunner(jobs=2, threads=1) as runner, ThreadPoolExecutor(1) as background:
        jobs = [{"gate": str(tmp_path), "number": number} for number in range(5)]
        replies = background.submit(list, runner.run(f"{JOBS}:wait_at_gate", jobs))
        try:
            wait_until(lambda: len(waiting_at(tmp_path)) == 2)
        finally:
            (tmp_path / "open").touch()
        assert sorted(reply.value for _, reply in replies.result()) == list(range(5))
    assert len(waiting_at(tmp_path)) == 2


def test_jobs_are_taken_as_needed_and_workers_are_renewed(monkeypatch):
    monkeypatch.setattr("lungseg.cohort.worker.JOBS_PER_WORKER", 3)
    jobs = iter(range(1000))
    with LocalRunner(jobs=1, threads=1) as runner:
        replies = runner.run(f"{JOBS}:obey", jobs)
        pids = [next(replies)[1].value["pid"] for _ in range(4)]
    assert pids[0] == pids[2] != pids[3]
    assert next(jobs) == 4


def test_a_worker_keeps_to_its_share_of_the_threads(monkeypatch):
    for name in ("LUNGSEG_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    with LocalRunner(jobs=1, threads=1) as runner:
        [(_, reply)] = runner.run(f"{JOBS}:thread_limits", [None])
    assert set(reply.value) == {1}


def test_a_worker_does_not_outlive_a_killed_batch(tmp_path):
    job = {"gate": str(tmp_path), "number": 0}
    script = f"from lungseg.cohort.worker import Worker; Worker(1).run('{JOBS}:wait_at_gate', {job!r})"
    parent = subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    try:
        [(worker, _)] = wait_until(lambda: waiting_at(tmp_path))
        assert psutil.pid_exists(worker)
    finally:
        parent.kill()
        parent.wait()
    wait_until(lambda: has_ended(worker))


def test_a_killed_worker_is_recorded_and_the_batch_goes_on(tmp_path):
    scans = write_scans(tmp_path / "scans", "fatal.nii", "good.nii")
    result = run_batch([scans], tmp_path / "out", jobs=1, job_function=BOX_LUNGS)
    rows = rows_of(tmp_path / "out")
    assert (result.segmented, result.failed) == (1, 1)
    assert (rows["fatal.nii"]["status"], rows["good.nii"]["status"]) == ("failed", "done")
    assert "fewer --jobs" in rows["fatal.nii"]["reasons"]


@pytest.mark.parametrize(
    ("scans", "cores", "room_for", "asked", "expected"),
    [
        (100, 8, 20, None, (8, 1)),
        (100, 8, 2.5, None, (2, 4)),
        (100, 8, 0.5, None, (1, 4)),
        (3, 8, 20, None, (3, 2)),
        (100, 2, 1, 4, (4, 1)),
    ],
)
def test_jobs_follow_cores_and_memory(scans, cores, room_for, asked, expected):
    assert share_out(scans, cores, int(room_for * BYTES_PER_JOB), asked) == expected
