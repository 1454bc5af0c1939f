"""The host's user, with what tests of the review need again and again."""

import numpy as np
import slicer
import vtk

from lungseg import Review
from Testing.host.user import User
from Testing.proposals import centre_mm


def ras(box):
    """The centre of a box of the hand-built scan."""
    return np.multiply(centre_mm(box), (-1, -1, 1))


def stored_decisions(folder):
    review = Review.open(folder, refresh=False)
    return {chunk.id: chunk.decision for chunk in (*review.chunks, *review.groups) if chunk.decided_by}


class Reviewer(User):
    @property
    def workspace(self):
        return self.app.widgets[self.app.current].workspace

    @property
    def volume(self):
        return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode")

    @property
    def result(self):
        (node,) = (n for n in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if not n.GetHideFromEditors())
        return node

    def ids(self):
        return [int(row["#"]) for row in self.rows("Chunks")]

    def picked(self):
        return [self.ids()[row] for row in self.picked_rows("Chunks")]

    def pick(self, *ids):
        self.pick_rows("Chunks", *map(self.ids().index, ids))

    def decisions(self):
        return {int(row["#"]): row["Decision"] for row in self.rows("Chunks")}

    def look_at(self, point):
        self.app.slices["Red"].node.JumpSliceByCentering(*point)
        return self.app.slices["Red"]

    def labels(self):
        """The applied segmentation on the volume's grid, through Slicer's own export."""
        keys = "right_lung", "left_lung", "pleural_effusion"
        masks = (slicer.util.arrayFromSegmentBinaryLabelmap(self.result, key, self.volume) > 0 for key in keys)
        return sum(label * mask for label, mask in enumerate(masks, start=1))

    def paint(self, segment, box, erase=False):
        """A stroke in Segment Editor, through the logic that its effects use."""
        from lungseg.gui import nodes, volumes

        editor = self.app.widgets["SegmentEditor"].logic
        stroke = np.zeros(slicer.util.arrayFromVolume(self.volume).shape, np.uint8)
        stroke[box] = 1
        image = nodes.labelmap(stroke, volumes.ijk_to_ras(self.volume))
        mode = editor.ModificationModeRemove if erase else editor.ModificationModeAdd
        editor.SetCurrentSegmentID(segment)
        editor.ModifySegmentByLabelmap(editor.GetSegmentationNode(), segment, image, mode, False, False)

    def turning(self):
        """A transform node that turns and shifts."""
        motion = vtk.vtkTransform()
        motion.Translate(30, -10, 60)
        motion.RotateZ(20)
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        node.SetMatrixTransformToParent(motion.GetMatrix())
        return node

    def close_scene(self):
        slicer.mrmlScene.Clear(0)
        self.app.process_events()

    def remove(self, node):
        slicer.mrmlScene.RemoveNode(node)
        self.app.process_events()
