"""The Slicer panels. Only this package imports slicer, qt or vtk."""
