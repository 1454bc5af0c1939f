"""What a review costs on the 484-slice scan: python -m Testing.benchmarks.review"""

import tempfile
import time
from pathlib import Path

import numpy as np

import lungseg
from Testing.benchmarks.scans import thin_scan


def timed(name, step):
    wall, cpu = time.perf_counter(), time.process_time()
    result = step()
    print(f"{name:<28}{time.perf_counter() - wall:7.3f} s{time.process_time() - cpu:7.3f} CPU s")
    return result


def beside_the_lung(review):
    """A point in the chest wall, 6 mm to the right of the right lung."""
    grid, core = review.proposal.grid, review.proposal.core
    right = core.select(core.labels == 1).starts
    z, y, x = np.unravel_index(right[np.argmin(right % grid.shape[2])], grid.shape)
    return grid.point_of([z, y, x - 6 / grid.spacing_mm[2]])


def measure(review, folder):
    timed("finish, measure and save", lambda: review.save(folder))
    review = timed("open", lambda: lungseg.Review.open(folder))
    timed("read and check the scan", lambda: review.scan)
    timed("first volumes", review.volumes_ml)
    largest = max(review.chunks, key=lambda chunk: chunk.volume_ml)
    timed("decide, with new volumes", lambda: (review.reject(largest.id), review.volumes_ml()))
    timed("first save_decisions", review.save_decisions)
    timed("undo and save_decisions", lambda: (review.undo(), review.save_decisions()))
    timed(f"split {largest.volume_ml:.0f} ml", lambda: review.split(largest.id))
    timed("add a chunk", lambda: review.add_chunk_at(beside_the_lung(review)))
    timed("volumes with new chunks", review.volumes_ml)
    timed("finish", review.finish)
    labels = np.roll(review.proposal.grid.to_stored(review.result().decode()), 1, axis=2)
    timed("edit the whole outline", lambda: review.edit(labels))
    timed("save again", lambda: review.save(folder))
    timed("decide and save, edited", lambda: (review.accept(review.chunks[0].id), review.save_decisions()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(lungseg.segment(thin_scan()), Path(scratch) / "case")
