"""Paint a recipe and store it as a folder like those of the real scans."""

import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from scipy import ndimage

from lungseg.io.read import read_mask, read_scan
from lungseg.io.write import write_mask
from Testing.evaluation.cache import CACHE, digest
from Testing.evaluation.simulated.lung import Lung, soft_tissue_grain
from Testing.real_ct import CT


def simulated_folder(recipe):
    """The folder with ct, lungs, lesions and effusion (.nii.gz). It is painted on first use."""
    folder = CACHE / "simulated" / digest(Path(__file__).parent.glob("*.py")) / recipe.name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            patient = CT / "train" / recipe.patient
            scan = read_scan(patient / "ct.nii.gz")
            volumes, grid = paint(recipe, scan, read_mask(patient / "lungs.nii.gz", scan.grid))
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
            for name, volume in volumes.items():
                write_mask(volume, grid, draft / f"{name}.nii.gz")
            draft.rename(folder)
    return folder


def paint(recipe, scan, lungs):
    """The diseased scan and its masks by name, and their grid."""
    rng = np.random.default_rng(zlib.crc32(recipe.name.encode()))
    volumes = {"ct": scan.hu.astype(np.float32), "lungs": lungs.astype(np.uint8)}
    volumes |= {name: np.zeros(lungs.shape, np.uint8) for name in ("lesions", "effusion")}
    grain = soft_tissue_grain(scan.hu)
    for side, painter in recipe.painters:
        painter(Lung(side, volumes, scan.grid.spacing_mm, grain, rng))
    volumes, grid = _reslice(volumes, scan.grid, recipe.slice_mm)
    for plane in volumes["ct"]:
        if recipe.sharp:
            plane += 1.2 * (plane - ndimage.gaussian_filter(plane, 1))
        if recipe.noise_hu:
            noise = ndimage.gaussian_filter(rng.standard_normal(plane.shape, np.float32), 0.6)
            plane += recipe.noise_hu / noise.std() * noise
    return volumes | {"ct": np.rint(volumes["ct"]).clip(-1024, 3071).astype(np.int16)}, grid


def _reslice(volumes, grid, slice_mm):
    """Average into thicker axial slices, or interpolate thinner ones."""
    factor = slice_mm / grid.spacing_mm[0]
    if np.isclose(factor, 1):
        return volumes, grid
    centres = np.arange(0, grid.shape[0] - 1, factor)
    weights = np.clip((max(factor, 1) + 1) / 2 - np.abs(np.arange(grid.shape[0]) - centres[:, None]), 0, 1)
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)

    def average(volume):
        return np.stack([np.tensordot(row[row > 0], volume[row > 0], 1) for row in weights])

    resliced = {name: (average(volumes[name]) > 0.5).astype(np.uint8) for name in ("lesions", "effusion")}
    resliced["lungs"] = sum((average(volumes["lungs"] == side) > 0.5) * np.uint8(side) for side in (1, 2))
    resliced["lesions"] &= resliced["lungs"] > 0
    return resliced | {"ct": average(volumes["ct"])}, replace(
        grid,
        size=(*grid.shape[:0:-1], len(centres)),
        spacing=(*grid.spacing_mm[:0:-1], float(slice_mm)),
        origin=tuple(grid.point_of((0, 0, 0)).tolist()),
        direction=tuple(np.eye(3).flat),
    )
