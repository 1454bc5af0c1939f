"""A volume on its way from Slicer to the engine. Slicer's space is RAS and the engine's LPS."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import SimpleITK as sitk

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Its own inverse."""


@dataclass(frozen=True)
class Voxels:
    array: np.ndarray
    """Indexed [k, j, i]."""
    ijk_to_ras: np.ndarray

    def image(self) -> "sitk.Image":
        import SimpleITK as sitk

        to_lps = (RAS_TO_LPS @ self.ijk_to_ras)[:3]
        spacing = np.linalg.norm(to_lps[:, :3], axis=0)
        image = sitk.GetImageFromArray(self.array)
        image.SetSpacing(spacing.tolist())
        image.SetOrigin(to_lps[:, 3].tolist())
        image.SetDirection((to_lps[:, :3] / spacing).ravel().tolist())
        return image

    def save(self, path: Path) -> str:
        with path.open("wb") as file:
            np.save(file, self.ijk_to_ras)
            np.save(file, self.array)
        return str(path)

    @classmethod
    def load(cls, path: Path) -> "Voxels":
        with path.open("rb") as file:
            ijk_to_ras = np.load(file)
            return cls(np.load(file), ijk_to_ras)
