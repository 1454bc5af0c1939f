"""Follows the scene for the workspace: closing, loading, deleted nodes, changed voxels, edits and transforms."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk

from lungseg.gui import nodes, views
from lungseg.gui.record import Record
from lungseg.gui.volumes import Node, in_scene
from lungseg.gui.workspace import Workspace

EDITS_ARE_SAVED_AFTER_MS = 3000


def timer(action: Callable[[], None], delay_ms: int) -> Any:
    """Fires once, `delay_ms` after it was last started."""
    made = qt.QTimer()
    made.setSingleShot(True)
    made.setInterval(delay_ms)
    made.connect("timeout()", action)
    return made


class Watch:
    """The scene must not be changed in the middle of its own events, so most are acted on a moment later."""

    def __init__(self, workspace: Workspace, chosen_volume: Callable[[], Node]) -> None:
        self._workspace, self._chosen_volume = workspace, chosen_volume
        self._scene_observers, self._node_observers = (slicer.util.VTKObservationMixin() for _ in range(2))
        self._followed: tuple[Node, Node] = None, None
        self._was_imported = True
        self._settling = timer(lambda: workspace.do(self._settle, keep_message=True), 0)
        self._editing = timer(lambda: workspace.do(workspace.take_edits, keep_message=True), EDITS_ARE_SAVED_AFTER_MS)
        scene = slicer.mrmlScene
        for event, observer in (
            (scene.StartCloseEvent, self._closing),
            (scene.EndImportEvent, self._imported),
            (scene.NodeAboutToBeRemovedEvent, self._removing),
            (scene.NodeAddedEvent, self._added),
        ):
            self._scene_observers.addObserver(scene, event, observer)

    def stop(self) -> None:
        for observers in (self._scene_observers, self._node_observers):
            observers.removeObservers()
        self._settling.stop()
        self._editing.stop()

    def soon(self, *_: Any) -> None:
        self._settling.start()

    def watch_views(self) -> None:
        for layers in views.slice_layers():
            if not self._scene_observers.hasObserver(layers, vtk.vtkCommand.ModifiedEvent, self.soon):
                self._scene_observers.addObserver(layers, vtk.vtkCommand.ModifiedEvent, self.soon)

    def follow_session(self) -> None:
        session = self._workspace.session
        volume, result = followed = (session.volume, session.applied.node) if session else (None, None)
        if followed == self._followed:
            return
        self._followed = followed
        self._node_observers.removeObservers()
        if volume:
            for event in (volume.ImageDataModifiedEvent, volume.TransformModifiedEvent, vtk.vtkCommand.ModifiedEvent):
                self._node_observers.addObserver(volume, event, self.soon)
        if result:
            for event in (slicer.vtkSegmentation.SourceRepresentationModified, slicer.vtkSegmentation.SegmentRemoved):
                self._node_observers.addObserver(result, event, self._edited)

    def _edited(self, *_: Any) -> None:
        if session := self._workspace.session:
            session.applied.may_have_edits = True
            self._editing.start()

    def _closing(self, *_: Any) -> None:
        workspace = self._workspace
        workspace.close_because("The scene was closed.")
        if workspace.is_segmenting:
            workspace.cancel("The scene was closed, so the segmentation was cancelled.")
        workspace.volume = None
        self.follow_session()
        self.soon()

    def _imported(self, *_: Any) -> None:
        self._was_imported = True
        self.soon()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _added(self, scene: Any, event: str, node: Node) -> None:
        if node.IsA("vtkMRMLDisplayableNode") and not node.GetHideFromEditors():
            self.soon()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _removing(self, scene: Any, event: str, node: Node) -> None:
        workspace, session = self._workspace, self._workspace.session
        if session and node in self._followed:
            workspace.attempt(session.take_edits)
            if node is session.applied.node:
                session.shows_result = False
                workspace.say("The segmentation was deleted. Decisions and edits are kept: Apply makes it again.")
        if node.IsA("vtkMRMLDisplayableNode") or (session and node is session.keeper.record.node):
            self.soon()

    def _settle(self) -> None:
        workspace, session = self._workspace, self._workspace.session
        if slicer.mrmlScene.IsBatchProcessing():
            return self.soon()
        if workspace.is_segmenting and not in_scene(workspace.volume):
            workspace.cancel("The volume was deleted, so its segmentation was cancelled.")
        if session and not in_scene(session.volume):
            workspace.close_because("The volume was deleted.")
        elif session and not in_scene(session.keeper.record.node):
            workspace.close_because("The review was deleted from the scene.")
        elif session and session.volume_has_changed:
            workspace.close()
            workspace.resume()
        elif session and session.applied.node:
            session.applied.node.SetAndObserveTransformNodeID(session.volume.GetTransformNodeID())
        records = Record.all_of(workspace.module)
        for record in records:
            if not record.volume:
                slicer.mrmlScene.RemoveNode(record.node)
        was_imported, self._was_imported = self._was_imported, False
        reviewed = [record.volume for record in records if record.volume]
        if was_imported:
            nodes.remove_stale_items()
        if was_imported and reviewed and not workspace.session:
            workspace.say("")
            workspace.choose(reviewed[-1])
        elif not workspace.follow_views() and self._chosen_volume() is not workspace.volume:
            workspace.choose(self._chosen_volume())
        return None
