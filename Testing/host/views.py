"""Off-screen slice and 3D views, drawn and driven by Slicer's own displayable managers and interactor styles."""

from types import SimpleNamespace

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


class View:
    def __init__(self, logic, factory, managers, app_logic, size):
        self.size, self.logic = size, logic
        self.renderer, self.window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(1)
        self.window.SetMultiSamples(0)
        self.window.SetSize(size)
        self.window.AddRenderer(self.renderer)
        self.events = vtk.vtkGenericRenderWindowInteractor()
        self.events.SetRenderWindow(self.window)
        self.events.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self.events.Initialize()
        self.events.EnableRenderOff()
        logic.SetMRMLApplicationLogic(app_logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        factory.SetMRMLApplicationLogic(app_logic)
        for manager in managers:
            name = "vtkMRML" + manager.format("DisplayableManager")
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)

    def _connect(self, node, style):
        self.node, self.style = node, style
        self.managers.SetMRMLDisplayableNode(node)
        style.SetDisplayableManagers(self.managers)
        style.SetInteractor(self.events)

    def close(self):
        self.style.SetInteractor(None)
        for index in range(self.managers.GetDisplayableManagerCount()):  # they observe each other
            self.managers.GetNthDisplayableManager(index).RemoveAllObservers()
        self.managers.SetMRMLDisplayableNode(None)
        self.managers.SetRenderer(None)
        self.logic.SetMRMLScene(None)
        self.window.Finalize()

    def render(self):
        self.window.Render()

    def pixels(self):
        """RGB, with the bottom row first."""
        self.render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.ShouldRerenderOff()
        grab.Update()
        return vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(*self.size[::-1], 3).copy()

    def colour_at(self, ras):
        x, y = self.locate(ras)
        return self.pixels()[y, x].astype(int)

    def click(self, ras, drag=0):
        self.render()
        x, y = self.locate(ras)
        for event, shift in (
            ("MouseMove", 0),
            ("LeftButtonPress", 0),
            ("MouseMove", drag),
            ("LeftButtonRelease", drag),
        ):
            self.events.SetEventPosition(x + shift, y)
            self.events.InvokeEvent(f"{event}Event")


class SliceView(View):
    def __init__(self, name, orientation, app_logic, size):
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        managers = "Crosshair{}", "ModelSlice{}", "Segmentations{}2D", "Markups{}"
        super().__init__(slicer.vtkMRMLSliceLogic(), factory, managers, app_logic, size)
        node = self.logic.AddSliceNode(name)
        node.SetDefaultOrientation(orientation)
        node.SetOrientation(orientation)
        self.logic.ResizeSliceNode(*size)
        app_logic.GetSliceLogics().AddItem(self.logic)
        self._mapper, self._actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)  # the slice logic has already applied window and level
        self._mapper.SetColorLevel(127.5)
        self._actor.SetMapper(self._mapper)
        self._actor.GetProperty().SetDisplayLocationToBackground()
        self._actor.VisibilityOff()
        self.renderer.AddViewProp(self._actor)
        self.renderer.GetActiveCamera().ParallelProjectionOn()
        style = slicer.vtkMRMLSliceViewInteractorStyle()
        style.SetSliceLogic(self.logic)
        self._connect(node, style)
        view = SimpleNamespace(interactor=lambda: self.events)
        self.widget = SimpleNamespace(sliceView=lambda: view, mrmlSliceNode=lambda: node, sliceLogic=lambda: self.logic)

    def render(self):
        self._mapper.SetInputConnection(self.logic.GetImageDataConnection())
        self._actor.SetVisibility(self.logic.GetImageDataConnection() is not None)
        super().render()

    def xyz(self, ras):
        """Pixels from the lower left corner, and slices from the one that is shown."""
        return np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*ras, 1])[:3]

    def locate(self, ras):
        return [round(value) for value in self.xyz(ras)[:2]]


class ThreeDView(View):
    def __init__(self, name, app_logic, size):
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        managers = "Camera{}", "View{}", "Model{}", "Segmentations{}3D", "Markups{}"
        super().__init__(slicer.vtkMRMLViewLogic(), factory, managers, app_logic, size)
        node = self.logic.AddViewNode(name)
        app_logic.GetViewLogics().AddItem(self.logic)
        self.renderer.UseDepthPeelingOn()
        self._connect(node, slicer.vtkMRMLThreeDViewInteractorStyle())
        cameras = self.managers.GetDisplayableManagerByClassName("vtkMRMLCameraDisplayableManager")
        view = SimpleNamespace(
            interactor=lambda: self.events, renderWindow=lambda: self.window, cameraNode=cameras.GetCameraNode
        )
        self.widget = SimpleNamespace(threeDView=lambda: view, mrmlViewNode=lambda: node)

    def locate(self, ras):
        self.renderer.SetWorldPoint(*ras, 1)
        self.renderer.WorldToDisplay()
        return [round(value) for value in self.renderer.GetDisplayPoint()[:2]]
