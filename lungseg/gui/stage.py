"""What the views show of a review: its chunks or its result, and one input or stage."""

from collections.abc import Sequence

from lungseg.gui import nodes, overlay, views
from lungseg.gui.applied import Applied
from lungseg.gui.overlay import Overlay
from lungseg.gui.palette import Look
from lungseg.gui.surfaces import lung_surface
from lungseg.gui.volumes import Node, in_scene, index_to_ras
from lungseg.review.review import Review


class Stage:
    """Its nodes exist only while the module is open, so no other module can pick them up and edit them in vain."""

    def __init__(self, review: Review, volume: Node, applied: Applied) -> None:
        self._review, self._volume, self._applied = review, volume, applied
        self._overlay: Overlay | None = None
        self._layer: tuple[str, Node] = "", None
        self._solid: tuple[object, Node] = None, None

    def show(self, look: Look, picked: Sequence[int], as_result: bool) -> None:
        if self._overlay and not (self._overlay.is_current and all(map(in_scene, self._overlay.nodes))):
            self._remove_overlay()
        if not as_result:
            self._overlay = self._overlay or Overlay(self._review)
        if self._overlay:
            self._overlay.show(picked, Look(hidden=True) if as_result else look)
        self._show_result(look, as_result)
        layer = look.layer if look.layer in self._review.proposal.layers else ""
        if layer != self._layer[0]:
            nodes.remove(self._layer[1])
            self._layer = layer, overlay.layer_node(self._review, layer) if layer else None
        for node in filter(None, [*(self._overlay.nodes if self._overlay else ()), self._layer[1], self._solid[1]]):
            node.SetAndObserveTransformNodeID(self._volume.GetTransformNodeID())

    def frame(self) -> None:
        views.frame(self._overlay.lungs.node if self._overlay else self._solid[1])

    def _show_result(self, look: Look, is_shown: bool) -> None:
        if display := self._applied.node and self._applied.node.GetDisplayNode():
            display.SetVisibility(is_shown and not look.hidden)
            display.SetVisibility2DFill(not look.outlines_only)
        voxels = self._applied.voxels
        if is_shown and voxels and not (self._solid[0] is voxels and in_scene(self._solid[1])):
            nodes.remove(self._solid[1])
            labels, corner = nodes.cropped(voxels)
            self._solid = voxels, lung_surface(labels, index_to_ras(self._review.proposal.grid, corner), 1.0).node
        if self._solid[1]:
            self._solid[1].SetDisplayVisibility(is_shown and not look.hidden)

    def _remove_overlay(self) -> None:
        for node in self._overlay.nodes if self._overlay else ():
            nodes.remove(node)
        self._overlay = None

    def clear(self, show_result: bool) -> None:
        self._remove_overlay()
        for _, node in (self._layer, self._solid):
            nodes.remove(node)
        self._layer, self._solid = ("", None), (None, None)
        if self._applied.node:
            self._applied.node.SetDisplayVisibility(show_result)
