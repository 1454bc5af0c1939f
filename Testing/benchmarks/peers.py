"""LungSeg beside other programs, whole process against whole process: python -m Testing.benchmarks.peers."""

import os
import subprocess
import tempfile
from pathlib import Path

import click

from lungseg.measure.tables import markdown_table
from Testing.benchmarks.processes import COST_COLUMNS, LUNGSEG, Cost, cost_of, platipy_command
from Testing.benchmarks.scans import THICK_SCAN, thin_scan

OURS = {"default": (), "PLS, every stage": ("--method", "pls", "--refine")}
# The most time as a multiple of platipy's, and the most memory in GB.
TARGETS = {("thin", "default"): (0.5, 1.5), ("thin", "PLS, every stage"): (0.5, 1.5), ("3mm", "default"): (1.25, 1.5)}
_PYTHON = click.Path(exists=True, dir_okay=False)


@click.command()
@click.option("--platipy", type=_PYTHON, help="The Python of an environment that has platipy.")
@click.option("--lungmask", type=_PYTHON, help="The Python of an environment that has lungmask.")
@click.option("--scan", "names", multiple=True, type=click.Choice(["thin", "3mm"]), help="Default: both.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
def main(platipy, lungmask, names, repeats):
    """Time each program on a 512 x 512 x 484 scan and on one of 3 mm slices. Exit status 1 if a target is missed."""
    rows = []
    for name in names or ("thin", "3mm"):
        scan = thin_scan() if name == "thin" else THICK_SCAN
        costs = _take_turns(scan, platipy, repeats)
        for program, cost in costs.items():
            rows.append([name, program, *cost.cells(), *_against(costs.get("platipy"), cost, (name, program))])
        if lungmask:
            script = Path(__file__).with_name("lungmask_bound.py")
            seconds = float(subprocess.check_output([lungmask, "-I", script, scan]))
            rows.append([name, "lungmask (lower bound, untrained weights)", f"{seconds:.0f}", *[""] * 5])
    click.echo(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; the median of {repeats}.\n")
    click.echo(markdown_table(["Scan", "Program", *COST_COLUMNS, "Of platipy's time", "Target", "Verdict"], rows))
    raise SystemExit(int(any(row[-1] == "MISSED" for row in rows)))


def _take_turns(scan, platipy, repeats):
    """In turns, so that a busy spell of the machine falls on all programs alike."""
    runs = {}
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            commands = {"platipy": platipy_command(platipy, scan, Path(folder, "mask.nii.gz"))} if platipy else {}
            for program, options in OURS.items():
                commands[program] = [*LUNGSEG, "segment", scan, "-o", Path(folder, program), *options]
            for program, command in commands.items():
                runs.setdefault(program, []).append(cost_of(command))
    return {program: Cost.typical(costs) for program, costs in runs.items()}


def _against(peer, cost, key):
    if peer is None:
        return ["", "", ""]
    ratio = cost.wall_s / peer.wall_s
    if key not in TARGETS:
        return [f"{ratio:.2f}", "", ""]
    most_ratio, most_gb = TARGETS[key]
    met = ratio <= most_ratio and cost.peak_gb <= most_gb
    return [f"{ratio:.2f}", f"{most_ratio}, {most_gb} GB", "met" if met else "MISSED"]


if __name__ == "__main__":
    main()
