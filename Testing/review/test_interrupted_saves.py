"""Every step at which a save changes the disk is, in turn, the moment of a kill, of Ctrl-C and of a full disk."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import SimpleITK as sitk

from lungseg import Review
from lungseg.review import case
from Testing.proposals import CHUNK_BOXES, MASS, MIXED, small_review


@contextmanager
def before_each_change(within, interfere):
    steps = itertools.count()

    def guarded(function):
        def call(path, *args, **options):
            if str(path).startswith(str(within)):
                interfere(next(steps))
            return function(path, *args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUNGSEG_THREADS", "1")
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield


def commands_in(folder):
    """How many commands the case holds, having checked that its mask never contradicts the decisions beside it.

    The first command rejects MASS and the second accepts MIXED.
    """
    if not folder.exists():
        return None
    for _ in ("as it was left", "as LungSeg completes it"):
        if (folder / case.LUNGS).exists():
            count = len(json.loads((folder / case.DECISIONS).read_text())["commands"])
            lungs = sitk.GetArrayFromImage(sitk.ReadImage(folder / case.LUNGS))
            assert (np.all(lungs[CHUNK_BOXES[MASS]]), np.all(lungs[CHUNK_BOXES[MIXED]])) == (count < 1, count > 1)
        review = Review.open(folder, refresh=False)
    assert case.results_are_current(folder) != (folder / case.OUT_OF_DATE).exists()
    return len(review.commands)


@pytest.mark.parametrize(
    ("kind", "expected"), [("new", {None, 2}), ("again", {1, 2}), ("decisions", {1, 2}), ("replace", {1, 0})]
)
def test_a_kill_at_any_moment_leaves_the_old_case_or_the_new(kind, expected, folder, scan_file, tmp_path):
    review = small_review(scan_file)
    review.reject(MASS)
    if kind != "new":
        review.save(folder)
    review.accept(MIXED)
    if kind == "replace":
        review = small_review(scan_file.with_name("other.nii"), seed=1)
    with before_each_change(folder.parent, lambda step: shutil.copytree(folder.parent, tmp_path / f"killed-{step}")):
        review.save_decisions() if kind == "decisions" else review.save(folder, overwrite=kind == "replace")
    assert {commands_in(place / "case") for place in [*tmp_path.glob("killed-*"), folder.parent]} == expected


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
def test_a_failure_at_any_moment_harms_no_decision_and_the_save_can_be_repeated(error, saved, folder):
    saved.reject(MASS)
    saved.save(folder)

    def fail(step):
        if step == moment:
            raise error

    for moment in itertools.count():
        review = Review.open(shutil.copytree(folder, folder.with_name(f"failed-{moment}")))
        review.accept(MIXED)
        try:
            with before_each_change(review.folder, fail):
                review.save_decisions()
            break
        except type(error):
            assert commands_in(review.folder) in (1, 2)
        review.save_decisions()
        assert commands_in(review.folder) == 2
    assert moment > 10


def test_a_write_that_the_system_cuts_short_leaves_no_new_case_and_harms_no_old_one(saved, folder):
    resource = pytest.importorskip("resource")
    saved.reject(MASS)
    saved.save(folder)
    saved.accept(MIXED)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        for place in (folder, folder.with_name("new")):
            with pytest.raises(OSError, match="too large"):
                saved.save(place)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert commands_in(folder) == 1
    assert [path.name for path in folder.parent.rglob("*") if path.is_dir()] == ["case"]


def test_a_process_that_is_really_killed_keeps_each_decision_that_it_saved(saved, folder):
    script = f"""
import sys
from lungseg import Review
review = Review.open(sys.argv[1])
while True:
    (review.reject if review.chunk({MIXED}).accepted else review.accept)({MIXED})
    review.save_decisions()
    print(len(review.commands), flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script, folder], stdout=subprocess.PIPE, text=True) as child:
        lines = [child.stdout.readline() for _ in range(5)]
        child.kill()
        confirmed = int((lines + child.stdout.readlines())[-1])
    assert len(Review.open(folder).commands) in (confirmed, confirmed + 1)
    assert case.results_are_current(folder)


def test_drafts_that_a_kill_left_are_cleared_once_they_are_old(folder):
    old, fresh = (folder.with_name(f".case.draft-{digit * 12}") for digit in "01")
    for draft in (old, fresh):
        draft.mkdir(parents=True)
    os.utime(old, (time.time() - 7200,) * 2)
    small_review().save(folder)
    assert (old.exists(), fresh.exists()) == (False, True)
