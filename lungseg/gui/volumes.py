"""Volume nodes: their voxels, their file, and the space that they are in."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike

from lungseg.errors import InputError
from lungseg.gui.voxels import RAS_TO_LPS, Voxels

if TYPE_CHECKING:
    from lungseg.io.grid import Grid
    from lungseg.io.scan import Scan

Node = Any
"""A node of Slicer's scene."""
VOLUME_CLASS = "vtkMRMLScalarVolumeNode"
_KERNEL_TAG, _PATIENT_TAG = "0018,1210", "0010,0020"


def in_scene(node: Node) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def has_voxels(volume: Node) -> bool:
    return volume.GetImageData() is not None and volume.GetImageData().GetPointData().GetScalars() is not None


def ijk_to_ras(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def voxels_of(volume: Node) -> Voxels:
    """In the volume's own space: a transform above it moves our results along with it instead."""
    if not has_voxels(volume):
        raise InputError(f"The volume {volume.GetName()} is empty. Choose a chest CT.")
    return Voxels(slicer.util.arrayFromVolume(volume), ijk_to_ras(volume))


def _dicom_instances(volume: Node) -> list[str]:
    has_database = getattr(slicer, "dicomDatabase", None) is not None
    return (volume.GetAttribute("DICOM.instanceUIDs") or "").split() if has_database else []


def patient_of(volume: Node) -> str | None:
    """The DICOM patient ID, if Slicer knows it."""
    instances = _dicom_instances(volume)
    return (instances and slicer.dicomDatabase.instanceValue(instances[0], _PATIENT_TAG)) or None


def origin_of(volume: Node) -> dict[str, str]:
    """The "path" of what holds exactly this volume, if anything does, and the "kernel" if it came from DICOM.

    A case with no path keeps a copy of its scan.
    """
    from lungseg.io.dicom.kernels import kernel_name
    from lungseg.io.read import VOLUME_SUFFIXES

    storage = volume.GetStorageNode()
    name, origin = (storage and storage.GetFullNameFromFileName()) or "", {}
    is_readable = name.lower().endswith(VOLUME_SUFFIXES)
    if instances := _dicom_instances(volume):
        if kernel := kernel_name(slicer.dicomDatabase.instanceValue(instances[0], _KERNEL_TAG)):
            origin["kernel"] = kernel
        if not is_readable:
            name = slicer.dicomDatabase.fileForInstance(instances[0])
            is_readable = len(instances) == volume.GetImageData().GetDimensions()[2]
    lasts = Path(name).is_file() and not Path(name).is_relative_to(slicer.app.temporaryPath)
    return origin | ({"path": name} if is_readable and lasts and not volume.GetModifiedSinceRead() else {})


def fingerprint(volume: Node) -> str:
    """Instant, from a sample of the voxels. It finds earlier reviews; the full hash decides whether one fits."""
    array = voxels_of(volume).array
    sample = array.reshape(-1)[:: array.size // 50_000 | 1].astype(np.float32)
    return hashlib.sha256(str(array.shape).encode() + sample.tobytes()).hexdigest()[:20]


def index_to_ras(grid: "Grid", corner: ArrayLike = (0, 0, 0)) -> np.ndarray:
    """The matrix for VTK's (i, j, k) of an array that starts at `corner` of the grid's anatomical view."""
    origin = grid.point_of(corner)
    to_lps = np.eye(4)
    to_lps[:3] = np.column_stack([*(grid.point_of(np.add(np.eye(3)[::-1], corner)) - origin), origin])
    return RAS_TO_LPS @ to_lps


def stored_to_ras(grid: "Grid") -> np.ndarray:
    to_lps = np.eye(4)
    to_lps[:3] = np.column_stack([np.reshape(grid.direction, (3, 3)) * grid.spacing, grid.origin])
    return RAS_TO_LPS @ to_lps


def add_volume(scan: "Scan", name: str) -> Node:
    name = slicer.mrmlScene.GenerateUniqueName(name)
    return slicer.util.addVolumeFromArray(scan.grid.to_stored(scan.hu), stored_to_ras(scan.grid), name)


def to_world(volume: Node, point_lps: ArrayLike) -> list[float]:
    world = [0.0] * 3
    volume.TransformPointToWorld((RAS_TO_LPS[:3, :3] @ point_lps).tolist(), world)
    return world


def from_world(volume: Node, world: ArrayLike) -> np.ndarray:
    """LPS in the volume's own space."""
    local = [0.0] * 3
    volume.TransformPointFromWorld(np.asarray(world).tolist(), local)
    return RAS_TO_LPS[:3, :3] @ local
