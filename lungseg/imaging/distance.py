"""Distances to a mask's boundary."""

import numpy as np
import SimpleITK as sitk


def signed_distance_mm(mask: np.ndarray, step_mm: float, limit_mm: float = 200.0) -> np.ndarray:
    """Negative inside. The boundary runs between voxels, and an empty mask is `limit_mm` away."""
    if not mask.any():
        return np.full(mask.shape, limit_mm, np.float32)
    image = sitk.GetImageFromArray(mask.view(np.uint8))
    steps = sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(image, squaredDistance=False))
    return np.clip((steps - 0.5) * step_mm, -limit_mm, limit_mm)
