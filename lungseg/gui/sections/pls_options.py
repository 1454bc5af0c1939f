"""PLS's options: seed points, refinement and the trachea."""

from typing import Any

import qt
import slicer

from lungseg.gui import nodes, volumes, widgets
from lungseg.gui.volumes import Node
from lungseg.gui.workspace import Workspace

_REFINEMENT = {"If disease is likely": None, "Always": True, "Never": False}
_SEEDS = "LungSeg.Seeds"
"""The reference from a volume to its seed points, so that they are never used for another."""


class PlsOptions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._place = widgets.button(
            "Place seeds",
            "Only if aerated lung was missed: click in it; right-click to stop. They add to the automatic seeds.",
            workspace.slot(self._start_placing),
        )
        self._clear = widgets.button("Clear seeds", "Use only the automatic seeds.", workspace.slot(self._remove_seeds))
        self._refine = widgets.choice("Refinement", "The stages that look for dense disease.", list(_REFINEMENT))
        self._trachea = qt.QCheckBox("Keep the trachea in the result")
        self.fields = {
            "Seed points:": widgets.row(self._place, self._clear),
            "Refinement:": self._refine,
            "Airways:": self._trachea,
        }

    @property
    def _seeds(self) -> Node:
        return self._workspace.volume and self._workspace.volume.GetNodeReference(_SEEDS)

    def _start_placing(self) -> None:
        if not self._seeds:
            node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Seed")
            node.CreateDefaultDisplayNodes()
            node.SetAndObserveTransformNodeID(self._workspace.volume.GetTransformNodeID())
            self._workspace.volume.SetNodeReferenceID(_SEEDS, node.GetID())
        logic = slicer.app.applicationLogic()
        logic.GetSelectionNode().SetReferenceActivePlaceNodeClassName(self._seeds.GetClassName())
        logic.GetSelectionNode().SetActivePlaceNodeID(self._seeds.GetID())
        logic.GetInteractionNode().SwitchToPersistentPlaceMode()
        self._workspace.say("Click in aerated lung that was missed. Then press Segment lungs.")

    def _remove_seeds(self) -> None:
        _stop_placing()
        nodes.remove(self._seeds)

    def options(self) -> dict[str, Any]:
        points = []
        if self._seeds:
            _stop_placing()  # which also drops the point that follows the mouse
            points = [
                self._seeds.GetNthControlPointPositionWorld(n) for n in range(self._seeds.GetNumberOfControlPoints())
            ]
        return {
            "method": "pls",
            "seeds_mm": [volumes.from_world(self._workspace.volume, list(point)).tolist() for point in points],
            "refine": _REFINEMENT[self._refine.currentText],
            "keep_trachea": self._trachea.checked,
        }

    def masks(self) -> list[Node]:
        return []

    def refresh(self) -> None:
        self._place.setEnabled(self._workspace.volume is not None)
        self._clear.setEnabled(self._seeds is not None)


def _stop_placing() -> None:
    slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
