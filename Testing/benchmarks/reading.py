"""Time and memory of reading and writing, beside SimpleITK alone. Each figure comes from a fresh process.

    python -m Testing.benchmarks.reading SCAN.nii.gz [--whole-body]

--whole-body stretches the scan to 2000 slices of float64 and segments that too.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungseg.io.grid import Grid
from lungseg.io.read import read_mask, read_scan
from lungseg.io.scan import voxel_hash
from lungseg.io.write import write_mask, write_scan

WHOLE_BODY_SLICES = 2000


def read_with_itk(path):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)


def segment(path):
    import lungseg

    lungseg.segment(path).save(path.with_name("case"), overwrite=True)


def prepare(task, path):
    """What is timed, once all that it needs is ready."""
    if whole := {"read_scan": read_scan, "SimpleITK": read_with_itk, "segment": segment}.get(task):
        return lambda: whole(path)
    scan, mask_path = read_scan(path), path.with_name("mask.nii.gz")
    mask = np.zeros(scan.hu.shape, np.uint8)
    for start in range(0, len(mask), 16):  # the scan's dense parts stand in for lungs: smooth outlines, some holes
        mask[start : start + 16] = scan.hu[start : start + 16] > -500
    return {
        "voxel_hash": lambda: voxel_hash(scan),
        "write_mask": lambda: write_mask(mask, scan.grid, mask_path),
        "read_mask": lambda: read_mask(mask_path, scan.grid),
    }[task]


def measure(task, path):
    step = prepare(task, path)
    wall, cpu = time.perf_counter(), time.process_time()
    step()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"| {path.name} | {task} | {wall:.2f} | {cpu:.2f} | {peak_gb:.2f} |")


def make_inputs(source, folder, whole_body):
    from Testing.dicom_files import write_series

    scan = read_scan(source)
    write_scan(scan, folder / "ct.nii.gz")
    write_scan(scan, folder / "ct.nrrd")
    write_series(folder / "dicom", scan.grid.to_image(scan.hu))
    if whole_body:
        picked = np.arange(WHOLE_BODY_SLICES) * len(scan.hu) // WHOLE_BODY_SLICES
        step_z, step_y, step_x = scan.grid.spacing_mm
        spacing = (step_x, step_y, step_z * len(scan.hu) / WHOLE_BODY_SLICES)
        size = (*scan.hu.shape[:0:-1], WHOLE_BODY_SLICES)
        grid = Grid(size, spacing, scan.grid.origin, (1, 0, 0, 0, 1, 0, 0, 0, 1))
        write_mask(scan.hu[picked].astype(np.float64), grid, folder / "float64.nii.gz")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--whole-body", action="store_true")
    parser.add_argument("--task", help=argparse.SUPPRESS)
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.into:
        return make_inputs(options.scan, options.into, options.whole_body)
    if options.task:
        return measure(options.task, options.scan)
    again = [sys.executable, "-m", __spec__.name]
    tasks = [(name, task) for name in ("ct.nii.gz", "ct.nrrd", "dicom") for task in ("SimpleITK", "read_scan")]
    tasks += [("ct.nii.gz", task) for task in ("voxel_hash", "write_mask", "read_mask")]
    tasks += [("float64.nii.gz", task) for task in ("read_scan", "segment") if options.whole_body]
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, as children inherit their parent's peak memory.
        subprocess.run([*again, *sys.argv[1:], "--into", folder], check=True)
        print("| Input | Task | Wall s | CPU s | Peak GB |\n| --- | --- | --- | --- | --- |", flush=True)
        for name, task in tasks:
            subprocess.run([*again, Path(folder, name), "--task", task], check=True)


if __name__ == "__main__":
    main()
