"""The few Slicer and CTK classes that slicer-core lacks. Each offers only members that the real one has."""

import unittest
from pathlib import Path
from types import SimpleNamespace

import slicer
import vtk
from PyQt5 import QtCore, QtWidgets


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Libs/MRML/Widgets/qMRMLNodeComboBox.h. Like the real one, it holds a combo box and is not one."""

    currentNodeChanged = QtCore.pyqtSignal(object)

    def __init__(self):
        super().__init__()
        self._values, self._box, self._announced = {}, QtWidgets.QComboBox(), None
        self._box.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self._box.currentIndexChanged.connect(self._announce)

    def _stored(kind, name):
        return QtCore.pyqtProperty(
            kind, lambda self: self._values[name], lambda self, value: self._values.update({name: value})
        )

    nodeTypes = _stored("QStringList", "nodeTypes")
    showChildNodeTypes = _stored(bool, "showChildNodeTypes")
    addEnabled = _stored(bool, "addEnabled")
    removeEnabled = _stored(bool, "removeEnabled")

    def setMRMLScene(self, scene):
        self._scene = scene
        events = scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent
        tags = [scene.AddObserver(event, self._refill) for event in events]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._refill()

    def _refill(self, *_):
        wanted = (node for node in self._scene.GetNodes() if node.GetClassName() in self.nodeTypes)
        nodes = {node.GetID(): node for node in wanted if not node.GetHideFromEditors()}
        for row in reversed(range(self._box.count())):
            if not nodes.pop(self._box.itemData(row), None):
                self._box.removeItem(row)
        for key, node in nodes.items():
            self._box.addItem(node.GetName(), key)
        self._announce()

    def _announce(self):
        if self._announced != self._box.currentData():
            self._announced = self._box.currentData()
            self.currentNodeChanged.emit(self.currentNode())

    def currentNode(self):
        return self._scene.GetNodeByID(self._box.currentData()) if self._box.currentData() else None

    def setCurrentNode(self, node):
        self._box.setCurrentIndex(self._box.findData(node.GetID()) if node else -1)


class ctkCollapsibleButton(QtWidgets.QWidget):
    """CTK's Libs/Widgets/ctkCollapsibleButton.h: a title bar that folds away the widget's own layout."""

    contentsCollapsed = QtCore.pyqtSignal(bool)
    _BAR_HEIGHT = 24

    def __init__(self):
        super().__init__()
        self._title, self._collapsed = "", False
        self._bar = QtWidgets.QPushButton(self)
        self._bar.setStyleSheet("text-align: left; padding-left: 6px")
        self._bar.clicked.connect(lambda: self._collapse(not self._collapsed))
        self.setContentsMargins(0, self._BAR_HEIGHT, 0, 0)

    def resizeEvent(self, event):
        self._bar.setGeometry(0, 0, self.width(), self._BAR_HEIGHT)

    def _name(self, title):
        self._title = title
        self._bar.setText(f"{'▸' if self._collapsed else '▾'}  {title}")

    def _collapse(self, collapsed):
        changed, self._collapsed = collapsed != self._collapsed, collapsed
        self._name(self._title)
        for child in self.findChildren(QtWidgets.QWidget, options=QtCore.Qt.FindDirectChildrenOnly):
            child.setVisible(child is self._bar or not collapsed)
        self.setMaximumHeight(self._BAR_HEIGHT if collapsed else QtWidgets.QWIDGETSIZE_MAX)
        if changed:
            self.contentsCollapsed.emit(collapsed)

    text = QtCore.pyqtProperty(str, lambda self: self._title, _name)
    collapsed = QtCore.pyqtProperty(bool, lambda self: self._collapsed, _collapse)


class LayoutManager(QtCore.QObject):
    """Libs/MRML/Widgets/qMRMLLayoutManager.h."""

    layoutChanged = QtCore.pyqtSignal(int)
    threeDViewCount = QtCore.pyqtProperty(int, lambda self: 1)

    def __init__(self, slices, three_d):
        super().__init__()
        self._slices, self._three_d = slices, three_d

    def sliceViewNames(self):
        return list(self._slices)

    def sliceWidget(self, name):
        return self._slices[name].widget

    def threeDWidget(self, index):
        return [self._three_d][index].widget

    def mrmlSliceLogics(self):
        return slicer.app.applicationLogic().GetSliceLogics()


class SegmentEditorWidget:
    """The module's widget. Its editor is Slicer's real editor logic behind the three slots that we call."""

    def __init__(self, parent):
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self.logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.editor = SimpleNamespace(
            mrmlSegmentEditorNode=self.logic.GetSegmentEditorNode,
            setSegmentationNode=self.logic.SetSegmentationNode,
            setSourceVolumeNode=self.logic.SetSourceVolumeNode,
            setCurrentSegmentID=self.logic.SetCurrentSegmentID,
        )

    def setup(self):
        pass

    def enter(self):
        node = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("SegmentEditor")
            slicer.mrmlScene.AddNode(node)
        self.logic.SetSegmentEditorNode(node)

    def exit(self):
        pass

    def cleanup(self):
        self.logic.SetSegmentEditorNode(None)
        self.logic.SetMRMLScene(None)


class ModulePage(QtWidgets.QWidget):
    """Base/QTGUI/qSlicerAbstractModuleWidget.h."""

    is_entered = False
    isEntered = QtCore.pyqtProperty(bool, lambda self: self.is_entered)


def keep_subject_hierarchy(scene, complain):
    """As qSlicerSubjectHierarchyPluginLogic and the Segmentations plugin do, for segmentations."""

    def item_of(node):
        return scene.GetSubjectHierarchyNode().GetItemByDataNode(node)

    def display_changed(node, event):
        if scene.IsNodePresent(node) and not scene.IsBatchProcessing() and not item_of(node):
            complain(f"Unable to find subject hierarchy item for segmentation node {node.GetName()}")

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def added(scene, event, node):
        if node.IsA("vtkMRMLSegmentationNode"):
            node.AddObserver(node.DisplayModifiedEvent, display_changed)
            if not node.GetHideFromEditors() and not scene.IsImporting():
                hierarchy = scene.GetSubjectHierarchyNode()
                hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def removing(scene, event, node):
        if node.IsA("vtkMRMLSegmentationNode") and not scene.IsClosing():
            node.RemoveObservers(node.DisplayModifiedEvent)
            scene.GetSubjectHierarchyNode().RemoveItem(item_of(node), False, False)

    scene.AddObserver(scene.NodeAddedEvent, added)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, removing)


# The rest is Base/Python/slicer/ScriptedLoadableModule.py.
class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__
        icon = Path(parent.path).parent / "Resources" / "Icons" / f"{self.moduleName}.png"
        parent.icon = icon if icon.is_file() else None


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.parent, self.layout = parent, parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")

    def setup(self):
        pass


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        slicer.app.processEvents()
