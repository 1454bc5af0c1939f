"""Time and memory as a scan grows to 512 x 512 x 2000: python -m Testing.benchmarks.whole_body."""

import tempfile
from pathlib import Path

import click

from lungseg.measure.tables import markdown_table
from lungseg.review.case import read_report
from Testing.benchmarks.processes import COST_COLUMNS, LUNGSEG, cost_of
from Testing.benchmarks.scans import whole_body_scan

MOST_GB = 6


@click.command()
@click.argument("lengths", metavar="[SLICES]...", nargs=-1, type=click.IntRange(500))
def main(lengths):
    """Segment the same chest in ever longer scans. Exit status 1 past 6 GB, or if a cost grows faster than the size."""
    lengths = sorted(lengths or (500, 1000, 2000))
    rows, first = [], None
    for slices in lengths:
        with tempfile.TemporaryDirectory() as folder:
            cost = cost_of([*LUNGSEG, "segment", whole_body_scan(slices), "-o", Path(folder, "case")])
            volume_ml = read_report(Path(folder, "case"))["measurements"]["both"]["volume_ml"]
        first = first or cost
        growth = (slices / lengths[0], cost.wall_s / first.wall_s, cost.peak_gb / first.peak_gb)
        met = cost.peak_gb < MOST_GB and max(growth) == growth[0]
        rows.append(
            [slices, *cost.cells(), *(f"{g:.2f}" for g in growth), round(volume_ml), "met" if met else "MISSED"]
        )
    click.echo(markdown_table(["Slices", *COST_COLUMNS, "Size x", "Time x", "Memory x", "Lungs ml", "Verdict"], rows))
    raise SystemExit(int(any(row[-1] == "MISSED" for row in rows)))


if __name__ == "__main__":
    main()
