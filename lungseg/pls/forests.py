"""Sections III-D and III-E: the texture forest finds diseased lung, and the effusion forest pleural fluid."""

from dataclasses import dataclass

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging.pyramid import smooth
from lungseg.models.correction import Correction
from lungseg.models.forest import Forest
from lungseg.pls.candidates import FEATURE_NAMES, FEATURES_VERSION, Candidates
from lungseg.pls.field import Field
from lungseg.storage import Arrays, nest, unnest
from lungseg.threads import thread_map, together

EFFUSION_COLUMNS = slice(FEATURE_NAMES.index("mean"), None)
"""Fluid has no texture of its own: its forest sees the histogram, position and context."""
_TISSUE_COLUMNS = [FEATURE_NAMES.index(name) for name in ("tissue_lung", "tissue_effusion")]
_TIE_BREAK = 1e-3
"""Where both forests claim nothing, the tissue step says which it is."""


@dataclass(frozen=True)
class Forests:
    texture: Forest
    effusion: Forest
    taught: Correction | None = None

    @classmethod
    def from_arrays(cls, part: Arrays) -> "Forests":
        if not np.array_equal(part.get("features_version", []), [FEATURES_VERSION]):
            raise InputError(
                "The model's PLS forests were trained on other features. Train it again with this LungSeg."
            )
        return cls(
            Forest.from_arrays(unnest("texture", part), len(FEATURE_NAMES)),
            Forest.from_arrays(unnest("effusion", part), len(FEATURE_NAMES[EFFUSION_COLUMNS])),
            Correction.in_part(part, len(FEATURE_NAMES)),
        )

    def to_arrays(self) -> Arrays:
        forests = nest("texture", self.texture.to_arrays()) | nest("effusion", self.effusion.to_arrays())
        return forests | {"features_version": np.array([FEATURES_VERSION])}

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """[lung or effusion, row]. The forests part the two, and their sum is averaged with the tissue step's."""
        claims = np.array(
            together(lambda: self.texture.predict(rows), lambda: self.effusion.predict(rows[:, EFFUSION_COLUMNS]))
        )
        opinions = rows[:, _TISSUE_COLUMNS].T
        inside = np.mean([np.minimum(pair.sum(0), 1) for pair in (claims, opinions)], 0)
        claims = claims + _TIE_BREAK * opinions
        claims *= inside / np.maximum(claims.sum(0), np.finfo(np.float32).tiny)
        return self.taught.apply(np.vstack([1 - claims.sum(0), claims]).T, rows).T[1:] if self.taught else claims

    def maps(self, candidates: Candidates, field: Field) -> list[np.ndarray]:
        """The probabilities of lung and of effusion in each cell.

        The forests set each supervoxel's mean, and the tissue step keeps the detail within it.
        """
        shifts = self.predict(candidates.rows) - candidates.rows[:, _TISSUE_COLUMNS].T

        def shifted(kind: int) -> np.ndarray:
            shift = np.zeros_like(field.lung)
            shift[candidates.region] = shifts[kind, candidates.supervoxels.numbers]
            return np.clip((field.lung, field.effusion)[kind] + smooth(shift), 0, 1)

        return thread_map(shifted, range(2))
