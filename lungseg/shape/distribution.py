"""The point distribution model of each lung, and how it is stored."""

from dataclasses import dataclass

import numpy as np

from lungseg.storage import Arrays, unnest

SIDE_NAMES = {1: "right", 2: "left"}
CARTILAGE_ENDS_MM = -35.0


@dataclass(frozen=True)
class PointDistribution:
    """Both lungs' models share one frame, centred on the chest."""

    mean_mm: np.ndarray
    faces: np.ndarray
    modes_mm: np.ndarray
    """(modes, vertices, 3): the displacement at one standard deviation."""
    coupling: np.ndarray
    """(modes, chest modes): this lung's coefficients when both lungs vary together."""
    costal: np.ndarray
    """The vertices that face the ribs or the spine."""

    @property
    def on_bone(self) -> np.ndarray:
        """The costal vertices behind the cartilage."""
        return self.costal & (self.mean_mm[:, 1] > CARTILAGE_ENDS_MM)

    def to_arrays(self) -> Arrays:
        steps_mm = np.maximum(np.abs(self.modes_mm).max((1, 2)) / 127, 1e-9)
        return {
            "mean_mm": self.mean_mm.astype(np.float32),
            "faces": self.faces.astype(np.uint16),
            "modes": np.rint(self.modes_mm / steps_mm[:, None, None]).astype(np.int8),
            "mode_steps_mm": steps_mm.astype(np.float32),
            "coupling": self.coupling.astype(np.float32),
            "costal": self.costal,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PointDistribution":
        return cls(
            arrays["mean_mm"].astype(float),
            arrays["faces"].astype(np.intp),
            arrays["modes"] * arrays["mode_steps_mm"].astype(float)[:, None, None],
            arrays["coupling"].astype(float),
            arrays["costal"],
        )


def lung_models(part: Arrays) -> dict[int, PointDistribution]:
    return {side: PointDistribution.from_arrays(unnest(name, part)) for side, name in SIDE_NAMES.items()}
