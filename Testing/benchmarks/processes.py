"""Time a whole process and find its peak memory (Linux and macOS)."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

LUNGSEG = (sys.executable, "-m", "lungseg")
_PLATIPY = """
import sys
import SimpleITK as sitk
from platipy.imaging.utils.lung import detect_holes, get_lung_mask
sitk.WriteImage(get_lung_mask(*detect_holes(sitk.ReadImage(sys.argv[1]))), sys.argv[2], True, 1)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_gb: float

    @classmethod
    def typical(cls, runs):
        """The median times, and the highest peak."""
        wall, cpu, peak = zip(*runs, strict=True)
        return cls(median(wall), median(cpu), max(peak))

    def cells(self):
        return [f"{figure:.2f}" for figure in self]


COST_COLUMNS = ("Wall s", "CPU s", "Peak GB")


def platipy_command(python, scan, mask):
    return [python, "-c", _PLATIPY, scan, mask]


def cost_of(command):
    """A child inherits its parent's peak memory, so a small process in between starts the command."""
    timed = subprocess.run([sys.executable, "-I", Path(__file__), *command], capture_output=True, text=True)
    if timed.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{timed.stderr}")
    return Cost(*json.loads(timed.stdout))


def _time(command):
    import resource

    start = time.perf_counter()
    status = subprocess.run(command, stdout=sys.stderr).returncode
    wall_s, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(Cost(wall_s, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)))
    return status


if __name__ == "__main__":
    sys.exit(_time(sys.argv[1:]))
