"""The segmentation that Apply makes, and reading it back after Segment Editor."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from lungseg.errors import InputError
from lungseg.gui import nodes
from lungseg.gui.volumes import Node, index_to_ras, stored_to_ras
from lungseg.imaging.run_algebra import align, no_runs, paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.io.terminology import SEGMENTS

SEGMENT_IDS = {segment.label: segment.name.replace(" ", "_").lower() for segment in SEGMENTS}
_OUT_OF_DATE = " (out of date)"


def create(volume: Node) -> Node:
    name = slicer.mrmlScene.GenerateUniqueName(f"{volume.GetName()} lungs")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.3)
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    return node


def mark(node: Node, is_current: bool) -> None:
    node.SetName(node.GetName().removesuffix(_OUT_OF_DATE) + ("" if is_current else _OUT_OF_DATE))


def write(node: Node, result: Runs, grid: Grid) -> None:
    """Replace our three segments. Any that the user added stay."""
    labels, corner = nodes.cropped(result)
    stored_to_index = np.linalg.solve(index_to_ras(grid, corner), stored_to_ras(grid))
    labels, corner = _reoriented(labels, np.linalg.inv(stored_to_index))
    image = nodes.labelmap(np.ascontiguousarray(labels), stored_to_ras(grid), corner)
    segmentation = node.GetSegmentation()
    with nodes.one_update(node):
        for key in set(SEGMENT_IDS.values()).intersection(segmentation.GetSegmentIDs()):
            nodes.unshare(segmentation.GetSegment(key))
            segmentation.RemoveSegment(key)
        others = segmentation.GetSegmentIDs()
        for kind in SEGMENTS:
            segment = nodes.new_segment(image, kind.label, kind.name, kind.color)
            segment.SetTag(segment.GetTerminologyEntryTagName(), kind.slicer_terminology)
            segmentation.AddSegment(segment, SEGMENT_IDS[kind.label], others[0] if others else "")


def read(node: Node, grid: Grid, before: Runs) -> Runs:
    """Where segments overlap, the one that was painted there since `before` counts."""
    segmentation = node.GetSegmentation()
    node.CreateBinaryLabelmapRepresentation()
    layers: dict[Any, Runs] = {}
    kept = changed = no_runs(grid.shape)
    for label, key in SEGMENT_IDS.items():
        segment = segmentation.GetSegment(key)
        image = segment and segment.GetRepresentation(nodes.LABELMAP)
        if image and not image.IsEmpty():
            if image not in layers:
                layers[image] = _runs_of(image, grid, node.GetName())
            runs = layers[image].select(layers[image].labels == segment.GetLabelValue())
            now, then = align(with_labels(runs, np.full(len(runs.labels), label, np.uint8)), before)
            kept = paint(kept, now.select((now.labels != 0) & (now.labels == then.labels)))
            changed = paint(changed, now.select((now.labels != 0) & (now.labels != then.labels)))
    return paint(kept, changed)


def _runs_of(image: Any, grid: Grid, name: str) -> Runs:
    to_ras = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(to_ras)
    to_index = np.linalg.solve(index_to_ras(grid), slicer.util.arrayFromVTKMatrix(to_ras))
    to_index[:, 3] = to_index @ [*image.GetExtent()[::2], 1]
    if not np.allclose(to_index, np.rint(to_index), atol=0.02) or np.abs(np.rint(to_index[:3, :3])).sum() != 3:
        raise InputError(
            f"{name} was moved or resampled, so changes to it cannot come back into the review. "
            "It stays as it is, and Apply makes a new segmentation."
        )
    voxels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    voxels, corner = _reoriented(voxels, to_index)
    first = np.maximum(corner, 0)
    inside = voxels[tuple(map(slice, first - corner, np.maximum(np.subtract(grid.shape, corner), 0)))]
    return Runs.encode(inside, tuple(first), grid.shape) if inside.size else no_runs(grid.shape)


def _reoriented(array: np.ndarray, to_other: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """A view in another grid's axis order, and its corner there. `to_other` maps (i, j, k) by swaps and flips."""
    matrix = np.rint(to_other).astype(int)
    turn, shift = matrix[2::-1, 2::-1], matrix[2::-1, 3]
    corner = shift + np.minimum(0, turn @ np.subtract(array.shape, 1))
    turned = array.transpose(np.abs(turn).argmax(axis=1))
    return np.flip(turned, tuple(np.flatnonzero(turn.sum(axis=1) < 0))), tuple(corner.tolist())


def open_editor(node: Node, volume: Node) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(node)
    editor.setSourceVolumeNode(volume)
    editor.setCurrentSegmentID(SEGMENT_IDS[1])
    # Painting with one lung then takes voxels from the other.
    editor.mrmlSegmentEditorNode().SetOverwriteMode(slicer.vtkMRMLSegmentEditorNode.OverwriteAllSegments)
