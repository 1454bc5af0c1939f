"""What the slice views and the 3D view look at."""

from typing import Any

import numpy as np
import slicer

from lungseg.gui.volumes import VOLUME_CLASS, Node

WINDOWS = {"Lung": (1500, -600), "Soft tissue": (400, 40)}
"""Width and level in HU."""
_TO_PUT_THE_CHEST_IN_VIEW = 1.6


def slice_widgets() -> list[Any]:
    layout = slicer.app.layoutManager()
    return [layout.sliceWidget(name) for name in layout.sliceViewNames()] if layout else []


def three_d_widgets() -> list[Any]:
    layout = slicer.app.layoutManager()
    return [layout.threeDWidget(index) for index in range(layout.threeDViewCount)] if layout else []


def slice_layers() -> list[Node]:
    """For each slice view, the node that says which volumes it shows."""
    return [widget.sliceLogic().GetSliceCompositeNode() for widget in slice_widgets()]


def shown_volumes() -> list[Node]:
    """Backgrounds first."""
    layers = slice_layers()
    keys = [layer.GetBackgroundVolumeID() for layer in layers] + [layer.GetForegroundVolumeID() for layer in layers]
    found = (slicer.mrmlScene.GetNodeByID(key) for key in keys if key)
    return [node for node in found if node and node.GetClassName() == VOLUME_CLASS and not node.GetHideFromEditors()]


def show_volume(volume: Node) -> None:
    """Zoom and pan stay as they are if the volume is shown already."""
    if {layer.GetBackgroundVolumeID() for layer in slice_layers()} != {volume.GetID()}:
        slicer.util.setSliceViewerLayers(background=volume, fit=True)


def set_window(volume: Node, name: str, hu_offset: float) -> None:
    width, level = WINDOWS[name]
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(width, level - hu_offset)


def frame(model: Node) -> None:
    """Zoom the slice views to the size of a model, and fill the 3D views with it, seen from the front."""
    bounds = [0.0] * 6
    model.GetRASBounds(bounds)
    low, high = np.reshape(bounds, (3, 2)).T
    if np.all(high > low):
        centre, distance = (low + high) / 2, _TO_PUT_THE_CHEST_IN_VIEW * np.linalg.norm(high - low)
        for node in (widget.mrmlSliceNode() for widget in slice_widgets()):
            width, height, depth = node.GetFieldOfView()
            zoom = max(high - low) / min(width, height)
            node.SetFieldOfView(zoom * width, zoom * height, depth)
            node.JumpSliceByCentering(*centre)
        for widget in three_d_widgets():
            widget.mrmlViewNode().SetBoxVisible(False)
            widget.mrmlViewNode().SetAxisLabelsVisible(False)
            camera = widget.threeDView().cameraNode()
            camera.SetFocalPoint(*centre)
            camera.SetPosition(centre[0], centre[1] + distance, centre[2])
            camera.SetViewUp(0, 0, 1)
            camera.ResetClippingRange()


def centre_on(world: list[float]) -> None:
    for widget in slice_widgets():
        widget.mrmlSliceNode().JumpSliceByCentering(*world)
    for widget in three_d_widgets():
        camera = widget.threeDView().cameraNode()
        shift = np.subtract(world, camera.GetFocalPoint())
        camera.SetPosition(*(camera.GetPosition() + shift))
        camera.SetFocalPoint(*world)
        camera.ResetClippingRange()
