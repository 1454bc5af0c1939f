"""Slicer module: pathological lung segmentation (PLS)."""

import sys
from pathlib import Path

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# The engine lies beside this file in an installed extension, and one folder up in a source checkout.
_HOME = next(folder for folder in Path(__file__).resolve().parents if (folder / "lungseg" / "gui").is_dir())
if str(_HOME) not in sys.path:
    sys.path.insert(0, str(_HOME))

from lungseg.gui import module, self_test  # noqa: E402
from lungseg.gui.sections.pls_options import PlsOptions  # noqa: E402


class LungPLS(ScriptedLoadableModule):
    def __init__(self, parent):
        ScriptedLoadableModule.__init__(self, parent)
        module.describe(
            parent,
            title="Lung PLS (Pathological Lungs)",
            summary="Segments the aerated lungs by fuzzy connectedness, then refines them if the rib cage suggests "
            "disease. What each stage would add or remove becomes a chunk for you to review.",
            paper="A Generic Approach to Pathological Lung Segmentation",
        )


class LungPLSWidget(module.ReviewWidget):
    method_options = PlsOptions


class LungPLSTest(self_test.SelfTest):
    module_name = "LungPLS"
