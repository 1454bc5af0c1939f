"""A real scheduler and real worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from distributed import LocalCluster

from lungseg import InputError
from lungseg.cohort.batch import run_batch
from lungseg.cohort.runners import DaskRunner
from Testing.batches import BOX_LUNGS, has_ended, quick_batch, table_of, wait_until, waiting_at, write_scans


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
    ) as cluster:
        yield cluster


@pytest.fixture
def start_worker(cluster, tmp_path):
    def start():
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        options.append("--dashboard-address=127.0.0.1:0")
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, *options]
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        worker = stack.enter_context(subprocess.Popen(command, env=os.environ | settings))
        stack.callback(worker.kill)
        return worker

    with ExitStack() as stack:
        yield start


def test_a_batch_survives_a_killed_dask_worker_and_equals_a_local_one(cluster, start_worker, tmp_path):
    scans = write_scans(tmp_path / "scans", "a.nii", "b.nii", "c.nii")
    victim, survivor = start_worker(), start_worker()
    cluster.wait_for_workers(2)
    options = {"scheduler": cluster.scheduler_address, "job_function": f"{BOX_LUNGS}_at_gate"}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(run_batch, [scans], tmp_path / "out", **options)
        try:
            wait_until(lambda: len(waiting_at(tmp_path)) == 2)
            [orphan] = psutil.Process(victim.pid).children()
            victim.kill()
            wait_until(lambda: has_ended(orphan.pid))
        finally:
            (tmp_path / "open").touch()
        assert (running.result().segmented, running.result().failed) == (3, 0)
    assert not psutil.Process(survivor.pid).children()
    quick_batch([scans], tmp_path / "local")
    assert table_of(tmp_path / "out") == table_of(tmp_path / "local")
    assert run_batch([scans], tmp_path / "out", **options).kept == 3


def test_a_crash_spares_the_dask_worker_and_a_lost_scheduler_ends_the_run(cluster, start_worker, tmp_path):
    worker = start_worker()
    with DaskRunner(cluster.scheduler_address) as runner:
        replies = dict(runner.run("Testing.cohort_jobs:obey", ["one", "die", "two"]))
        assert [job for job, reply in replies.items() if reply.error] == ["die"]
        assert worker.poll() is None

        with ThreadPoolExecutor(1) as background, pytest.raises(ConnectionError, match="resume"):
            jobs = [{"gate": str(tmp_path), "number": number} for number in range(40)]
            running = background.submit(list, runner.run("Testing.cohort_jobs:wait_at_gate", jobs))
            wait_until(lambda: waiting_at(tmp_path))
            cluster.close()
            running.result()


def test_an_address_where_no_scheduler_answers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("lungseg.cohort.runners.CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as ours, pytest.raises(InputError, match="No Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        run_batch([tmp_path], tmp_path / "out", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert not (tmp_path / "out").exists()
