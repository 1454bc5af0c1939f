"""Whether a batch uses the cores, resumes quickly and keeps its memory flat: python -m Testing.benchmarks.batch."""

import os
import tempfile
from pathlib import Path

import click
import psutil

from lungseg.cohort.folder import BatchFolder
from lungseg.cohort.recipe import Recipe
from lungseg.cohort.resources import usable_cores
from lungseg.cohort.runners import LocalRunner
from lungseg.measure.tables import markdown_table
from Testing.batches import BOX_LUNGS, finished_batch, quick_batch, table_of, write_scans
from Testing.benchmarks.processes import LUNGSEG, cost_of
from Testing.benchmarks.scans import THICK_SCAN

CASES = 10_000
SCANS_PER_CORE = 3


def cores(folder):
    """The same real scans of 3 mm slices, by `batch` and by one `segment` after another."""
    scans = [folder / f"scan-{number}.nii.gz" for number in range(SCANS_PER_CORE * usable_cores())]
    for scan in scans:
        scan.symlink_to(THICK_SCAN)
    batch = cost_of([*LUNGSEG, "batch", *scans, "-o", folder / "batch"])
    in_turn_s = sum(cost_of([*LUNGSEG, "segment", scan, "-o", f"{scan}.case"]).wall_s for scan in scans)
    busy = batch.cpu_s / batch.wall_s / usable_cores()
    yield "Share of the cores that a batch keeps busy", f"{busy:.0%}", "85% or more", busy >= 0.85
    times = f"{batch.wall_s:.1f} s against {in_turn_s:.1f} s"
    yield f"{len(scans)} scans, against `segment` on each in turn", times, "faster", batch.wall_s < in_turn_s


def resuming(folder):
    """The whole command, on folders of volumes whose cases are all finished."""
    costs = {}
    for count in (CASES // 10, CASES):
        scans, output = folder / f"scans-{count}", folder / f"batch-{count}"
        finished_batch(scans, output, count)
        costs[count] = cost_of([*LUNGSEG, "batch", scans, "-o", output])
        assert sum(row["status"] == "done" for row in table_of(output)) == count
    few, many = costs.values()
    times = f"{many.wall_s:.1f} s ({many.cpu_s:.1f} CPU s)"
    yield f"Listing, resuming and tabulating {CASES:,} cases", times, "under 30 s", many.wall_s < 30
    peaks = f"{1000 * few.peak_gb:.0f} MB, {1000 * many.peak_gb:.0f} MB"
    yield "Its memory with a tenth of them, and with all", peaks, "within 25 MB", many.peak_gb - few.peak_gb < 0.025


def memory(folder):
    """A worker that reads and saves one small scan after another, with a hand-built proposal for each."""
    quick_batch([write_scans(folder / "scans", "scan.nii")], folder / "batch")
    [entry] = BatchFolder(folder / "batch").entries()
    common = {"folder": str(folder / "batch"), "recipe": vars(Recipe.checked())}
    jobs = (common | {"entry": vars(entry) | {"case": f"case-{number + 2}"}} for number in range(300))
    sizes_mb = []
    with LocalRunner(jobs=1, threads=1) as runner:
        for _, reply in runner.run(BOX_LUNGS, jobs):
            assert reply.value, reply.error
            [worker] = psutil.Process().children()
            sizes_mb.append(worker.memory_info().rss / 1e6)
    early, late = max(sizes_mb[:10]), max(sizes_mb[-10:])
    # The allocator holds on to a few arrays at a time. Keeping one from each scan would add gigabytes.
    yield (
        "A worker's memory after 10 scans, and after 300",
        f"{early:.0f} MB, {late:.0f} MB",
        "within 60 MB",
        late - early < 60,
    )


PARTS = {part.__name__: part for part in (cores, resuming, memory)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    """Run the named parts, or all. Exit status 1 if a target is missed."""
    rows = []
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            rows += [[*cells, "met" if met else "MISSED"] for *cells, met in PARTS[name](Path(folder).resolve())]
    click.echo(f"{usable_cores()} cores, load {os.getloadavg()[0]:.1f}.\n")
    click.echo(markdown_table(["Measure", "Found", "Target", "Verdict"], rows))
    raise SystemExit(int(any(row[-1] == "MISSED" for row in rows)))


if __name__ == "__main__":
    main()
