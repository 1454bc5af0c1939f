"""Labels in the 3D view, as one coarse mesh. Slicer's own surfaces take many seconds, so Apply leaves them out."""

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from lungseg.gui import nodes, palette

_LABELS, _COLOURS = "LungSeg labels", "LungSeg colours"
_LUNG_STEP_MM = 4.0


def coarsen(labels: np.ndarray, to_ras: np.ndarray, step_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """About one voxel per `step_mm`, and the matrix that places them."""
    i, j, k = np.maximum(1, np.rint(step_mm / np.linalg.norm(to_ras[:3, :3], axis=0))).astype(int)
    return labels[::k, ::j, ::i], to_ras @ np.diag([i, j, k, 1])


class Surface:
    def __init__(self, name: str, labels: np.ndarray, to_ras: np.ndarray, opacity: float = 1.0) -> None:
        self._mesh = _mesh(labels, to_ras)
        self.node = slicer.vtkMRMLModelNode()
        self.node.SetName(name)
        self.node.SetSelectable(opacity == 1)  # a click goes through whatever is see-through
        self.node.SetAndObservePolyData(self._mesh)
        display = slicer.vtkMRMLModelDisplayNode()
        display.SetOpacity(opacity)
        display.SetBackfaceCulling(False)
        display.SetBackfaceColorHSVOffset(0, 0, 0)
        display.SetAmbient(0.25)
        display.SetDiffuse(0.75)
        display.SetActiveScalar(_COLOURS, vtk.vtkAssignAttribute.CELL_DATA)
        display.SetScalarRangeFlag(slicer.vtkMRMLDisplayNode.UseDirectMapping)
        display.SetScalarVisibility(True)
        nodes.add_private_display(nodes.add_private(self.node), display)

    def paint(self, colours: np.ndarray) -> None:
        """`colours` has a row of RGB, from 0 to 1, for each label."""
        labels, painted = (self._mesh.GetCellData().GetArray(name) for name in (_LABELS, _COLOURS))
        table = np.rint(255 * colours).astype(np.uint8)
        numpy_support.vtk_to_numpy(painted)[:] = table[numpy_support.vtk_to_numpy(labels)]
        painted.Modified()
        self._mesh.Modified()


def lung_surface(labels: np.ndarray, to_ras: np.ndarray, opacity: float = 0.25) -> Surface:
    """Of the labels 1 right, 2 left and 3 effusion."""
    surface = Surface("LungSeg lungs", *coarsen(labels, to_ras, _LUNG_STEP_MM), opacity)
    surface.paint(np.array([(0, 0, 0), palette.RIGHT, palette.LEFT, palette.EFFUSION]))
    return surface


def _mesh(labels: np.ndarray, to_ras: np.ndarray) -> vtk.vtkPolyData:
    mesh, sides = vtk.vtkPolyData(), np.zeros((0, 2), np.int32)
    if present := np.flatnonzero(np.bincount(labels.ravel())[1:]).tolist():
        nets = vtk.vtkSurfaceNets3D()
        nets.SetInputData(nodes.fill_image(vtk.vtkImageData(), np.pad(labels, 1)))
        for index, label in enumerate(present):
            nets.SetLabel(index, label + 1)
        placing = vtk.vtkTransform()
        placing.SetMatrix(to_ras.ravel().tolist())
        placing.Translate(-1, -1, -1)
        placed = vtk.vtkTransformPolyDataFilter()
        placed.SetTransform(placing)
        placed.SetInputConnection(nets.GetOutputPort())
        shaded = vtk.vtkTriangleMeshPointNormals()
        shaded.SetInputConnection(placed.GetOutputPort())
        shaded.Update()
        mesh.ShallowCopy(shaded.GetOutput())
        sides = numpy_support.vtk_to_numpy(mesh.GetCellData().GetArray("BoundaryLabels"))
    for name, values in ((_LABELS, sides.max(axis=1)), (_COLOURS, np.zeros((len(sides), 3), np.uint8))):
        array = numpy_support.numpy_to_vtk(values, deep=True)
        array.SetName(name)
        mesh.GetCellData().AddArray(array)
    return mesh


def label_at(renderer: vtk.vtkRenderer, x: int, y: int) -> int:
    """The label of the nearest solid surface under a pixel, or 0. Slicer's own 3D picking goes by bounding box."""
    picker = vtk.vtkCellPicker()
    picker.SetTolerance(1e-5)
    picker.PickFromListOn()
    for actor in renderer.GetActors():
        mesh = actor.GetMapper() and actor.GetMapper().GetInput()
        if mesh and mesh.GetCellData().HasArray(_LABELS) and actor.GetProperty().GetOpacity() == 1:
            picker.AddPickList(actor)
    if not picker.Pick(x, y, 0, renderer) or picker.GetCellId() < 0:
        return 0
    return int(picker.GetDataSet().GetCellData().GetArray(_LABELS).GetTuple1(picker.GetCellId()))
