"""Sections III-D and III-E: the texture forest finds diseased lung, and the effusion forest pleural fluid."""

from dataclasses import dataclass

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging.pyramid import smooth
from lungseg.models.forest import Forest
from lungseg.pls.candidates import FEATURE_NAMES, FEATURES_VERSION, Candidates
from lungseg.storage import Arrays, nest, unnest
from lungseg.threads import thread_map

EFFUSION_COLUMNS = slice(FEATURE_NAMES.index("mean"), None)
"""Fluid has no texture of its own: its forest sees the histogram, position and context."""


@dataclass(frozen=True)
class Forests:
    texture: Forest
    effusion: Forest

    @classmethod
    def from_arrays(cls, part: Arrays) -> "Forests":
        if not np.array_equal(part.get("features_version", []), [FEATURES_VERSION]):
            raise InputError(
                "The model's PLS forests were trained on other features. Train it again with this LungSeg."
            )
        return cls(
            Forest.from_arrays(unnest("texture", part), len(FEATURE_NAMES)),
            Forest.from_arrays(unnest("effusion", part), len(FEATURE_NAMES[EFFUSION_COLUMNS])),
        )

    def to_arrays(self) -> Arrays:
        forests = nest("texture", self.texture.to_arrays()) | nest("effusion", self.effusion.to_arrays())
        return forests | {"features_version": np.array([FEATURES_VERSION])}

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """[lung or effusion, row]. Where the forests claim more than 1 together, both are scaled down."""
        claims = np.array([self.texture.predict(rows), self.effusion.predict(rows[:, EFFUSION_COLUMNS])])
        return claims / np.maximum(claims.sum(0), 1)

    def maps(self, candidates: Candidates, settled_lung: np.ndarray) -> list[np.ndarray]:
        """The probabilities of lung and of effusion in each cell, with the supervoxels' corners smoothed away."""
        maps = np.zeros((2, *settled_lung.shape), np.float32)
        maps[0] = settled_lung
        maps[:, candidates.region] = self.predict(candidates.rows)[:, candidates.supervoxels.numbers]
        return thread_map(smooth, maps)
