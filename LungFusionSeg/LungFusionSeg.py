"""Slicer module: lung segmentation by fusing several segmenters."""

import sys
from pathlib import Path

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# The engine lies beside this file in an installed extension, and one folder up in a source checkout.
_HOME = next(folder for folder in Path(__file__).resolve().parents if (folder / "lungseg" / "gui").is_dir())
if str(_HOME) not in sys.path:
    sys.path.insert(0, str(_HOME))

from lungseg.gui import module, self_test  # noqa: E402
from lungseg.gui.sections.fusion_options import FusionOptions  # noqa: E402


class LungFusionSeg(ScriptedLoadableModule):
    def __init__(self, parent):
        ScriptedLoadableModule.__init__(self, parent)
        module.describe(
            parent,
            title="Lung Fusion Segmentation",
            summary="Segments both lungs, with their dense disease, by comparing several segmenters. "
            "The places where they disagree become chunks for you to review.",
            paper="An Approach for Reducing the Error Rate in Automated Lung Segmentation",
        )


class LungFusionSegWidget(module.ReviewWidget):
    method_options = FusionOptions


class LungFusionSegTest(self_test.SelfTest):
    module_name = "LungFusionSeg"
