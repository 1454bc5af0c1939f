"""Which of the air in the body is lung, and which is gas in the bowel, the oesophagus or a closed pocket."""

import numpy as np
from scipy import ndimage

from lungseg.anatomy.body import FREE_AIR_HU
from lungseg.imaging import morphology

BOWEL_HU = -890
BOWEL_DROP_MM = 45


def lung_and_gas(hu: np.ndarray, air: np.ndarray, airways: np.ndarray, step_mm: float) -> tuple[np.ndarray, ...]:
    """Judged on the cores of the air, which a thin diaphragm keeps apart where the air itself touches."""
    bowel = _bowel_on_diaphragm(hu, air, step_mm)
    inner = morphology.erode(air & ~bowel, step_mm, step_mm)
    cores, count = ndimage.label(inner)
    numbers, core_hu = cores[inner], hu[inner]
    cells = np.maximum(np.bincount(numbers, minlength=count + 1), 1)
    parenchyma = np.bincount(numbers, core_hu > FREE_AIR_HU, count + 1)
    height = np.bincount(numbers, np.nonzero(inner)[0], count + 1) / cells
    main = parenchyma.argmax()
    # Bowel lies below the lungs. Higher up, anything sizeable that is not pure gas is lung.
    drop_mm = (height[main] - height) * step_mm
    is_lung = (parenchyma > 0.25 * parenchyma[main]) & (drop_mm < 100)
    is_lung |= (parenchyma > 0.6 * cells) & (cells * step_mm**3 > 2000) & (drop_mm < 50)
    beside_airway = np.zeros(count + 1, bool)
    beside_airway[cores[inner & morphology.dilate(airways, 12, step_mm)]] = True
    is_lung |= beside_airway & (cells * step_mm**3 > 50_000)
    is_gas = ~is_lung & (parenchyma < 0.9 * cells)
    kinds = (is_lung + 2 * is_gas).astype(np.uint8)
    kinds[0] = 0
    kinds = morphology.extend_labels(np.where(bowel, np.uint8(2), kinds[cores]), air, steps=3)
    lung = morphology.components_touching(air & (kinds != 2), kinds == 1)
    return lung, air & ~lung & morphology.dilate((kinds == 2) | air & ~lung & (hu < -800), 2 * step_mm, step_mm)


def _bowel_on_diaphragm(hu: np.ndarray, air: np.ndarray, step_mm: float) -> np.ndarray:
    """Gas that blur joins to the lung. The diaphragm between them is still denser than either."""
    if not air[::2, ::2, ::2].any():
        return np.zeros_like(air)
    lung_hu = float(np.median(hu[::2, ::2, ::2][air[::2, ::2, ::2]]))
    inner = morphology.erode(air & (hu < max(lung_hu + 130, -720)), step_mm, step_mm)
    cores, count = ndimage.label(inner)
    numbers = cores[inner]
    cells = np.maximum(np.bincount(numbers, minlength=count + 1), 1)
    mean_hu, height = (np.bincount(numbers, values, count + 1) / cells for values in (hu[inner], np.nonzero(inner)[0]))
    main = np.bincount(numbers, hu[inner] > FREE_AIR_HU, count + 1).argmax()
    is_bowel = (mean_hu < min(BOWEL_HU, mean_hu[main] - 25)) & ((height[main] - height) * step_mm > BOWEL_DROP_MM)
    if not is_bowel.any():
        return np.zeros_like(air)
    kinds = (1 + is_bowel).astype(np.uint8)
    kinds[0] = 0
    return morphology.extend_labels(kinds[cores], air, steps=3) == 2
