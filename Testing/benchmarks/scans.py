"""The scans that the benchmarks run on, made from real ones on first use."""

from dataclasses import replace

import numpy as np

from lungseg.io.grid import Grid
from lungseg.io.read import read_scan
from lungseg.io.write import write_scan
from Testing.evaluation.cache import CACHE
from Testing.real_ct import scan_path

THICK_SCAN = scan_path("check/lung1_008")
"""512 x 512 x 114, in slices of 3 mm."""
WHOLE_BODY_SLICE_MM = 0.92
_NOISE_HU = 20


def thin_scan():
    """512 x 512 x 484, with consolidation against the chest wall."""
    return _made("thin", "check/ricord_001012", lambda count, _: np.linspace(0, count - 1, 484))


def whole_body_scan(slices):
    """A scan from the jaw to the abdomen in 500 slices, made longer by running to and fro in its lowest 30 mm."""

    def positions(count, slice_mm):
        wanted = count - 1 - np.arange(slices)[::-1] * WHOLE_BODY_SLICE_MM / slice_mm
        turn = 30 / slice_mm
        return np.where(wanted >= 0, wanted, turn - np.abs(-wanted % (2 * turn) - turn))

    return _made(f"whole-body-{slices}", "train/lctsc_203", positions)


def _made(name, patient, positions_for):
    """Interpolate a real scan's slices at fractional positions, and add noise."""
    path = CACHE / "benchmarks" / f"{name}.nii.gz"
    if not path.exists():
        scan, rng = read_scan(scan_path(patient)), np.random.default_rng(0)
        slice_mm, *pixel_mm = scan.grid.spacing_mm
        positions = positions_for(len(scan.hu), slice_mm)
        hu = np.empty((len(positions), *scan.hu.shape[1:]), np.int16)
        for plane, position in zip(hu, positions.tolist(), strict=True):
            below = min(int(position), len(scan.hu) - 2)
            blend = scan.hu[below] + np.float32(position - below) * (scan.hu[below + 1] - scan.hu[below])
            plane[:] = np.rint(blend + _NOISE_HU * rng.standard_normal(plane.shape, np.float32))
        spacing = (*pixel_mm[::-1], slice_mm * float(positions[-1] - positions[-2]))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_scan(replace(scan, hu=hu, grid=Grid(hu.shape[::-1], spacing, (0, 0, 0), tuple(np.eye(3).flat))), path)
    return path
