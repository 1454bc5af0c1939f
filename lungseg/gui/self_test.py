"""Each module's self-test, for Slicer's Reload and Test and for CTest: a synthetic chest through the real panel."""

import time

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from lungseg.gui import requirements, volumes

_LONGEST_RUN_S = 600


class SelfTest(ScriptedLoadableModuleTest):
    module_name = ""

    def runTest(self) -> None:
        self.test_a_synthetic_chest_is_segmented_reviewed_and_applied()

    def test_a_synthetic_chest_is_segmented_reviewed_and_applied(self) -> None:
        if not self.module_name:
            self.skipTest("each module has its own")
        self.assertFalse(requirements.missing(), "Press Segment lungs once, to install the Python packages.")
        import SimpleITK as sitk

        from lungseg.io.read import read_scan
        from lungseg.review.chunk import Decision
        from lungseg.simulation.phantom import synthetic_chest

        slicer.mrmlScene.Clear(0)
        phantom = synthetic_chest((3.0, 2.0, 2.0))
        volume = volumes.add_volume(read_scan(phantom.image), "Synthetic chest")
        widget = slicer.util.getModuleWidget(self.module_name)
        workspace = widget.workspace
        self.delayDisplay("Segmenting a synthetic chest")
        workspace.do(lambda: workspace.choose(volume))
        workspace.do(lambda: workspace.with_packages(lambda: workspace.segment(widget.panel.request())))
        deadline = time.monotonic() + _LONGEST_RUN_S
        while workspace.job and time.monotonic() < deadline:
            time.sleep(0.05)
            slicer.app.processEvents()
        session = workspace.session
        self.assertIsNotNone(session, workspace.message)

        self.delayDisplay("Deciding a chunk, undoing it and applying")
        chunk = max(session.listed, key=lambda chunk: chunk.volume_ml)
        before = session.review.volumes_ml()
        session.pick([chunk.id])
        workspace.do(lambda: session.decide(Decision.NEITHER if chunk.accepted else Decision.LUNG))
        self.assertNotEqual(session.review.volumes_ml(), before)
        workspace.do(session.undo)
        workspace.do(session.apply)
        truth = sitk.GetArrayFromImage(phantom.lungs)
        for label, key in enumerate(("right_lung", "left_lung"), start=1):
            found = slicer.util.arrayFromSegmentBinaryLabelmap(session.applied.node, key, volume) > 0
            self.assertGreater(2 * np.sum(found & (truth == label)) / (found.sum() + np.sum(truth == label)), 0.9, key)
        self.delayDisplay("Test passed")
