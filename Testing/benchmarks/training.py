"""Retraining from 100 reviewed cases: python -m Testing.benchmarks.training

The cases are one real scan's proposal, each under another scan's hash, with noise on its features and every chunk
decided. One in five of the dense chunks overrules the classifier. Each run is a whole `lungseg train`.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import lungseg
from lungseg.review import case
from lungseg.review.chunk import Decision
from lungseg.review.proposal_file import read_proposal, write_proposal
from Testing.benchmarks.scans import THICK_SCAN

CASES = 100


def reviewed_copies(method, folder):
    review = lungseg.segment(THICK_SCAN, method)
    review.save(folder / "original")
    stored = read_proposal(folder / "original" / case.PROPOSAL)
    decide = {Decision.LUNG: review.accept, Decision.EFFUSION: review.mark_effusion, Decision.NEITHER: review.reject}
    for number in range(CASES):
        rng, copy, name = np.random.default_rng(number), folder / "cases" / str(number), f"scan {number}"
        copy.mkdir(parents=True)
        features = {
            key: array + rng.normal(0, 0.1, array.shape).astype(array.dtype) * array.std(0)
            if array.dtype.kind == "f"
            else array
            for key, array in stored.proposal.features.items()
        }
        proposal = replace(stored.proposal, features=features)
        write_proposal(copy / case.PROPOSAL, replace(stored, proposal=proposal, voxel_hash=name, fingerprint=name))
        for chunk in review.chunks:
            opposite = Decision.NEITHER if chunk.accepted else Decision.LUNG
            decide[opposite if chunk.mean_hu > -300 and chunk.id % 5 == 1 else chunk.decision](chunk.id)
        commands = [command.stored for command in review.commands]
        case.write_json(copy / case.DECISIONS, "list of decisions", {"proposal": name, "commands": commands})
        case.write_json(copy / case.SOURCE, "scan link", {"voxel_hash": name})
        while review.undo():
            pass
    return folder / "cases", len(review.chunks)


def timed(name, *arguments):
    wall, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "lungseg", *map(str, arguments)], check=True, capture_output=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{name:<56}{time.perf_counter() - wall:7.2f} s{cpu:7.2f} CPU s")


if __name__ == "__main__":
    for method in ("fusion", "pls"):
        with tempfile.TemporaryDirectory() as scratch:
            cases, chunks = reviewed_copies(method, Path(scratch))
            training_set, model = Path(scratch, "set"), ("-o", Path(scratch, "site.lungseg"), "--overwrite")
            timed(f"{method}: train on {CASES} cases of {chunks} decisions", "train", cases, *model)
            timed(f"{method}: add them to a training set", "examples", "add", cases, "--set", training_set)
            timed(f"{method}: train on that set", "train", training_set, *model)
