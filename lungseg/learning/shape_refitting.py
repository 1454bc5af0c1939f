"""The shape model of a site's own masks."""

from collections.abc import Iterator

import SimpleITK as sitk

from lungseg.errors import InputError
from lungseg.io.read import read_labels
from lungseg.learning.reference_masks import Image
from lungseg.learning.wording import counted
from lungseg.models.model import Model
from lungseg.storage import Arrays


def refit_shape_part(masks: list[Image], old: Model) -> tuple[Arrays, str, list[str]]:
    """The part, a paragraph for the report, and a message for each mask that was not used."""
    from lungseg.learning.shape_training import fit_shape_part

    refused: list[str] = []
    names: list[str] = []

    def readable() -> Iterator[sitk.Image]:
        for number, mask in enumerate(masks, start=1):
            try:
                labels, grid = read_labels(mask)
            except InputError as error:
                refused.append(str(error))
                continue
            names.append(f"Mask {number}" if isinstance(mask, sitk.Image) else str(mask))
            yield grid.to_image(labels)

    part = fit_shape_part(readable(), lambda at, flaw: refused.append(f"{names[at]}, for the shape model: it {flaw}."))
    used, before = int(part["used"].sum()), int(old.part("shape")["used"].sum())
    remark = (
        f"The shape model was fitted anew on {counted(used, 'mask')}; the old one had {before}. "
        f"{'With fewer masks it can express fewer shapes. ' * (used < before)}"
        "The comparison of old and new does not cover this: compare the two on other patients with `lungseg evaluate`."
    )
    return part, remark, refused
