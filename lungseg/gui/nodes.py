"""Segmentation nodes straight from and to arrays. Slicer's import and export take seconds on a thin-slice scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from lungseg.errors import InputError
from lungseg.gui.volumes import Node, in_scene, voxels_of
from lungseg.gui.voxels import Voxels

if TYPE_CHECKING:
    from lungseg.imaging.runs import Runs

LABELMAP = "Binary labelmap"
_PRIVATE = "LungSeg.Private"


def fill_image(image: Any, array: np.ndarray, corner: tuple[int, ...] = (0, 0, 0)) -> Any:
    """The image shares the array's memory. `corner` is the (k, j, i) of its first voxel."""
    spans = [(int(first), int(first) + size - 1) for first, size in zip(corner, array.shape, strict=True)]
    image.SetExtent(*spans[2], *spans[1], *spans[0])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.reshape(-1)))
    return image


def cropped(runs: "Runs") -> tuple[np.ndarray, tuple[int, ...]]:
    """The box around the runs in the smallest data type, and its corner."""
    box = runs.box() if len(runs.starts) else (slice(0, 1),) * 3
    small = replace(runs, labels=runs.labels.astype(np.min_scalar_type(runs.labels.max(initial=0))))
    return small.decode(box), tuple(part.start for part in box)


def labelmap(array: np.ndarray, to_ras: np.ndarray, corner: tuple[int, ...] = (0, 0, 0)) -> Any:
    image = fill_image(slicer.vtkOrientedImageData(), array, corner)
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(to_ras))
    return image


def new_segment(image: Any, label: int, name: str, colour: tuple[float, ...]) -> Any:
    """Segments that share one labelmap are drawn in one pass."""
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(colour)
    segment.SetLabelValue(label)
    segment.AddRepresentation(LABELMAP, image)
    return segment


def add_private(node: Node) -> Node:
    """Add a node that only draws the review: no list shows it, and no scene file holds it."""
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    return slicer.mrmlScene.AddNode(node)


def add_private_segmentation(node: Node) -> Node:
    """Without a subject hierarchy item, Slicer would log an error at every change of colour."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.SetItemAttribute(hierarchy.CreateItem(hierarchy.GetSceneItemID(), add_private(node)), _PRIVATE, "yes")
    return node


def remove_stale_items() -> None:
    """A scene file holds those items even though it does not hold their nodes."""
    hierarchy, items = slicer.mrmlScene.GetSubjectHierarchyNode(), vtk.vtkIdList()
    hierarchy.GetItemChildren(hierarchy.GetSceneItemID(), items)
    for item in map(items.GetId, range(items.GetNumberOfIds())):
        if hierarchy.GetItemAttribute(item, _PRIVATE) and not hierarchy.GetItemDataNode(item):
            hierarchy.RemoveItem(item)


def add_private_display(node: Node, display: Node) -> Node:
    node.AddAndObserveDisplayNodeID(add_private(display).GetID())
    return display


def add_slice_display(segmentation: Node) -> Node:
    display = slicer.vtkMRMLSegmentationDisplayNode()
    display.SetVisibility3D(False)
    display.SetOpacity2DFill(1.0)
    display.SetSliceIntersectionThickness(2)
    return add_private_display(segmentation, display)


def unshare(segment: Any) -> None:
    """Before it goes, or else Slicer erases it from the shared labelmap voxel by voxel, which takes seconds."""
    segment.AddRepresentation(LABELMAP, slicer.vtkOrientedImageData())


def remove(node: Node) -> None:
    if in_scene(node):
        displays = [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
        for part in (node, *displays):
            if in_scene(part):
                slicer.mrmlScene.RemoveNode(part)
    if node and node.IsA("vtkMRMLSegmentationNode"):
        for key in node.GetSegmentation().GetSegmentIDs():
            unshare(node.GetSegmentation().GetSegment(key))


@contextmanager
def one_update(node: Node) -> Iterator[None]:
    before = node.StartModify()
    try:
        yield
    finally:
        node.EndModify(before)


def outside_mask(segmentation: Node, volume: Node) -> Voxels:
    """The visible segments, on the volume's grid."""
    shown = vtk.vtkStringArray()
    if display := segmentation.GetDisplayNode():
        for key in segmentation.GetSegmentation().GetSegmentIDs():
            if display.GetSegmentVisibility(key):
                shown.InsertNextValue(key)
    if not shown.GetNumberOfValues():
        raise InputError(f"{segmentation.GetName()} has no visible segment. Show its lungs or lobes, or untick it.")
    merged = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    try:
        logic, extent = slicer.modules.segmentations.logic(), slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY
        if not logic.ExportSegmentsToLabelmapNode(segmentation, shown, merged, volume, extent):
            raise InputError(f"{segmentation.GetName()} cannot be laid on {volume.GetName()}. Untick it.")
        exported = voxels_of(merged)
        return Voxels(exported.array.astype(np.min_scalar_type(shown.GetNumberOfValues())), exported.ijk_to_ras)
    finally:
        colours = merged.GetDisplayNode() and merged.GetDisplayNode().GetColorNode()
        remove(merged)
        if colours and not colours.GetSingletonTag():
            slicer.mrmlScene.RemoveNode(colours)
