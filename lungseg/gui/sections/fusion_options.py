"""Fusion's options: which segmenters it compares, and which segmentations of the scene."""

from typing import Any

import qt
import slicer

from lungseg.errors import InputError
from lungseg.gui import widgets
from lungseg.gui.volumes import Node
from lungseg.gui.workspace import Workspace
from lungseg.pipeline.options import DEFAULT_INPUTS, INPUTS

_NAMES = {
    "region-growing": ("Region growing", "Exact on aerated lung; misses dense disease."),
    "shape-model": ("Shape model", "Brings in masses and consolidation."),
    "pls": ("PLS", "Fuzzy connectedness, refined by texture. Slower."),
}


class FusionOptions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._inputs = {}
        for name in INPUTS:
            box = self._inputs[name] = qt.QCheckBox(_NAMES[name][0])
            box.setToolTip(widgets.tip(_NAMES[name][1]))
            box.setChecked(name in DEFAULT_INPUTS)
        self._masks = widgets.named(
            qt.QListWidget(),
            "Outside masks",
            "Tick a segmentation of this scan, such as lungmask's or TotalSegmentator's, to compare it too. "
            "Hidden segments, and those outside the lungs, are ignored.",
        )
        self._masks.setMaximumHeight(60)
        self._offered: list[tuple[Node, str]] = []
        self._volume: Node = None
        self.fields = {"Inputs:": widgets.row(*self._inputs.values()), "Outside masks:": self._masks}

    def options(self) -> dict[str, Any]:
        inputs = [name for name, box in self._inputs.items() if box.checked]
        if not inputs and not self.masks():
            raise InputError("Tick at least one input under Options.")
        return {"method": "fusion", "inputs": None if tuple(inputs) == DEFAULT_INPUTS else inputs}

    def masks(self) -> list[Node]:
        return [node for row, (node, _) in enumerate(self._offered) if self._masks.item(row).checkState()]

    def refresh(self) -> None:
        segmentations = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        offered = [(node, node.GetName()) for node in segmentations if not node.GetHideFromEditors()]
        is_same_volume = self._volume is self._workspace.volume
        if offered != self._offered or not is_same_volume:
            ticked = self.masks() if is_same_volume else []
            self._offered, self._volume = offered, self._workspace.volume
            self._masks.clear()
            for row, (node, name) in enumerate(offered):
                self._masks.addItem(name)
                self._masks.item(row).setCheckState(qt.Qt.Checked if node in ticked else qt.Qt.Unchecked)
