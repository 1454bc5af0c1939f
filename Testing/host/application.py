"""What the Slicer application does around a scripted module, on Slicer's real libraries (slicer-core).

Real: every vtk class, so the scene, the logics, rendering and mouse handling; and `slicer.util`.
Imitated: `slicer.app`, module loading, the dialogs, `qt` (qt_adapter.py) and the classes in stand_ins.py.
"""

import atexit
import os
import runpy
import shlex
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")

import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets, sip

from Testing.host import qt_adapter, stand_ins
from Testing.host.qt_adapter import ProxyClass, wrap
from Testing.host.views import SliceView, ThreeDView

ROOT = Path(__file__).resolve().parents[2]
_LOGICS = {
    "Colors": slicer.vtkMRMLColorLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "SubjectHierarchy": slicer.vtkSlicerSubjectHierarchyModuleLogic,
}


class Application:
    def __init__(self, view_size):
        self._qt = QtWidgets.QApplication(["slicer-host"])
        self._qt.setStyle("Fusion")
        self._qt.setFont(QtGui.QFont("DejaVu Sans", 9))
        self._temporary = tempfile.TemporaryDirectory(prefix="slicer-host-")
        self.folder = Path(self._temporary.name)
        QtCore.QSettings.setPath(QtCore.QSettings.NativeFormat, QtCore.QSettings.UserScope, str(self.folder))
        self._qt.setOrganizationName("host")
        self._vtk_log, self._vtk_log_seen = vtk.vtkStringOutputWindow(), 0
        vtk.vtkOutputWindow.SetInstance(self._vtk_log)
        vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
        sys.excepthook = self._record  # where VTK reports an exception in an observer
        self.modules_root = ROOT
        self.widgets, self.current, self._pages = {}, None, {}
        self.answers, self.questions = [], []
        """What the user will answer in the next dialogs, and what they were asked."""
        self._start_scene()
        orientations = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
        self.slices = {name: SliceView(name, plane, self.logic, view_size) for name, plane in orientations.items()}
        self.three_d = ThreeDView("1", self.logic, view_size)
        self.window = QtWidgets.QMainWindow()
        self.window.setObjectName("qSlicerMainWindow")
        self.window.moduleSelector = lambda: SimpleNamespace(selectModule=self.select_module)
        self.panel = QtWidgets.QScrollArea(widgetResizable=True)
        self.panel.setWidget(QtWidgets.QWidget())
        QtWidgets.QVBoxLayout(self.panel.widget()).setContentsMargins(0, 0, 0, 0)
        self.window.setCentralWidget(self.panel)
        self.window.resize(500, 2 * view_size[1])
        self.window.show()
        self._publish()
        atexit.register(self.quit)

    def _start_scene(self):
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(scene)
        self.logic.SetTemporaryPath(str(self.folder))
        self.logic.SetSliceLogics(vtk.vtkCollection())
        self.logic.SetViewLogics(vtk.vtkCollection())
        scene.AddNode(slicer.vtkMRMLCrosshairNode())
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        self._remote_io = slicer.vtkMRMLRemoteIOLogic()  # ReadFromMRB unpacks into its cache folder
        self._remote_io.GetCacheManager().SetRemoteCacheDirectory(str(self.folder / "cache"))
        scene.SetDataIOManager(self._remote_io.GetDataIOManager())
        scene.SetCacheManager(self._remote_io.GetCacheManager())
        slicer.modules = SimpleNamespace()
        for name, kind in _LOGICS.items():
            logic = kind()
            logic.SetMRMLApplicationLogic(self.logic)
            logic.SetMRMLScene(scene)
            self.logic.SetModuleLogic(name, logic)
            setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))
        slicer.modules.colors.logic().AddDefaultColorNodes()
        for event in (scene.EndCloseEvent, scene.EndImportEvent):  # or else reloading a scene can loop for ever
            scene.AddObserver(event, lambda *_: slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene))
        stand_ins.keep_subject_hierarchy(scene, qt_adapter.slot_errors.append)

    def _publish(self):
        qt = qt_adapter.install()
        qt.QFileDialog = SimpleNamespace(
            getExistingDirectory=lambda parent, title, *_: str(self._ask(title)),
            DontConfirmOverwrite=QtWidgets.QFileDialog.DontConfirmOverwrite,
            getSaveFileName=lambda parent, title, *_: str(self._ask(title)),
        )
        self.layout_manager = stand_ins.LayoutManager(self.slices, self.three_d)
        slicer.app = SimpleNamespace(
            layoutManager=lambda: wrap(self.layout_manager),
            applicationLogic=lambda: self.logic,
            topLevelWidgets=lambda: wrap([self.window]),
            processEvents=self.process_events,
            temporaryPath=str(self.folder),
        )
        slicer.util.getModuleWidget = self._widget
        slicer.util.confirmOkCancelDisplay = lambda text, *_, **__: self._ask(text)
        slicer.qMRMLNodeComboBox = ProxyClass(stand_ins.qMRMLNodeComboBox)
        sys.modules["ctk"] = SimpleNamespace(ctkCollapsibleButton=ProxyClass(stand_ins.ctkCollapsibleButton))
        sys.modules["slicer.ScriptedLoadableModule"] = stand_ins
        self._add_python_slicer()

    def _add_python_slicer(self):
        """Like the real PythonSlicer, this is a launcher: killing it does not kill the Python that it started."""
        launcher = self.folder / "PythonSlicer"
        launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
        launcher.chmod(0o755)
        os.environ["PATH"] = f"{self.folder}{os.pathsep}{os.environ['PATH']}"

    def _ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0)

    def _record(self, kind, error, trace):
        qt_adapter.slot_errors.append(error)
        sys.__excepthook__(kind, error, trace)

    def load(self, name):
        """The names that a module's file defines."""
        return runpy.run_path(str(self.module_path(name)), run_name=name)

    def module_path(self, name):
        return next(path for pattern in ("", "*/") for path in self.modules_root.glob(f"{pattern}{name}.py"))

    def _widget(self, name):
        if name not in self.widgets:
            page = self._pages[name] = stand_ins.ModulePage()
            QtWidgets.QVBoxLayout(page)
            self.panel.widget().layout().addWidget(page)
            page.hide()
            kind = stand_ins.SegmentEditorWidget if name == "SegmentEditor" else self.load(name)[f"{name}Widget"]
            self.widgets[name] = kind(wrap(page))
            self.widgets[name].setup()
        return self.widgets[name]

    def select_module(self, name):
        if name != self.current:
            if self.current:
                self.widgets[self.current].exit()
                self.page.hide()
                self.page.is_entered = False
            widget, self.current = self._widget(name), name
            self.page.show()
            self.page.is_entered = True
            widget.enter()

    def reload_module(self):
        """As `slicer.util.reloadScriptedModule` does."""
        old = self.widgets[self.current]
        self.page.layout().takeAt(0).widget().hide()
        old.cleanup()
        self.widgets[self.current] = self.load(self.current)[type(old).__name__](old.parent)
        self.widgets[self.current].setup()

    @property
    def page(self):
        return self._pages[self.current]

    def process_events(self):
        self._qt.processEvents()
        self._qt.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)

    def restart(self):
        """Unload the modules and empty the scene."""
        if self.current:
            self.widgets[self.current].exit()
        for name, widget in self.widgets.items():
            widget.cleanup()
            self._pages[name].deleteLater()
        self.widgets, self.current, self._pages = {}, None, {}
        self.process_events()
        slicer.mrmlScene.Clear(0)

    def quit(self):
        """In order. Left to the interpreter's exit, Qt and VTK would call into objects that are gone."""
        self.restart()
        sip.delete(self.window)
        for view in (*self.slices.values(), self.three_d):
            view.close()
        self._temporary.cleanup()

    def take_errors(self):
        """Exceptions in slots and observers, and VTK's errors and warnings, since the last call."""
        log = self._vtk_log.GetOutput()
        errors = [*map(repr, qt_adapter.slot_errors), *filter(None, [log[self._vtk_log_seen :]])]
        self._vtk_log_seen = len(log)
        qt_adapter.slot_errors.clear()
        return errors


@cache
def start(view_size=(320, 280)):
    return Application(view_size)
