"""DICOM: finding the series in a folder, choosing one, and stacking its slices."""
