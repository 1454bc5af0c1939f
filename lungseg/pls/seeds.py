"""Section III-A: seeds for fuzzy connectedness, found automatically or given by the user."""

from collections.abc import Sequence

import numpy as np

from lungseg.errors import InputError
from lungseg.imaging.patches import patches_at
from lungseg.pls.constants import PLS
from lungseg.pls.field import Field
from lungseg.review.chunk import Side

LEAST_LUNG_PROBABILITY = 0.05


def automatic_seeds(field: Field) -> np.ndarray:
    """Rows of cell indices: the darkest cells of windows spread evenly through each side's aerated lung."""
    aerated = field.thorax.aerated[field.box] * (field.lung > 0.5)
    windows = []
    for side in Side:
        cells = np.flatnonzero(aerated == side)
        windows.append(cells[np.linspace(0, len(cells) - 1, min(PLS.seeds_per_lung, len(cells))).astype(int)])
    centres = np.column_stack(np.unravel_index(np.concatenate(windows), aerated.shape))
    return _darkest_nearby(np.where(aerated > 0, field.hu, np.inf), centres)


def user_seeds(field: Field, points_mm: Sequence[Sequence[float]]) -> np.ndarray:
    """Rows of cell indices for LPS points. A point that is not in aerated lung is refused."""
    return np.array([_user_seed(field, point) for point in points_mm], int).reshape(-1, 3)


def _user_seed(field: Field, point_mm: Sequence[float]) -> np.ndarray:
    thorax = field.thorax

    def refusal(fault: str) -> InputError:
        return InputError(
            f"The seed at ({', '.join(f'{value:g}' for value in point_mm)}) {fault}. Give a point in aerated lung as "
            "x, y, z in LPS millimetres (Slicer shows RAS: negate its first two numbers), or leave the seed out."
        )

    if len(point_mm) != 3 or not np.isfinite(point_mm).all():
        raise refusal("is not three finite numbers")
    index = thorax.scan.grid.index_of(point_mm)
    if (index < -0.5).any() or (index > np.subtract(thorax.scan.grid.shape, 0.5)).any():
        raise refusal("is outside the scan")
    cell = np.rint(thorax.lattice.from_scan(index)).astype(int) - [part.start for part in field.box]
    if (cell < 0).any() or (cell >= field.hu.shape).any() or not field.hull[*cell]:
        raise refusal("is outside the rib cage")
    if thorax.airways[field.box][*cell]:
        raise refusal("is in the trachea or a main bronchus")
    seed = _darkest_nearby(np.where(field.open_to_lung, field.hu, np.inf), cell[None])[0]
    if field.hu[*seed] > PLS.seed_hu or not field.open_to_lung[*seed]:
        raise refusal(f"is in tissue of {field.hu[*cell]:.0f} HU, and a seed must be below {PLS.seed_hu:.0f} HU")
    if field.lung[*seed] < LEAST_LUNG_PROBABILITY and not thorax.aerated[field.box][*seed]:
        raise refusal("is in gas outside the lungs, such as the bowel's")
    return seed


def _darkest_nearby(hu: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Equation 7: the darkest cell of each 3 x 3 x 3 window."""
    darkest = patches_at(hu, centres, (1, 1, 1)).reshape(-1, 27).argmin(1)
    return np.clip(centres + np.column_stack(np.unravel_index(darkest, (3, 3, 3))) - 1, 0, np.subtract(hu.shape, 1))
