"""Putting a case together with its volume in the scene. Never with another: the review checks every voxel."""

from contextlib import suppress
from pathlib import Path

import slicer

from lungseg.errors import InputError
from lungseg.gui import volumes
from lungseg.gui.volumes import Node
from lungseg.io.read import read_scan
from lungseg.review import case
from lungseg.review.review import Review


def read(folder: Path) -> Review:
    return Review.open(folder, refresh=False)


def link(review: Review, volume: Node) -> float:
    """Returns what has to be added to the volume's values to get HU."""
    assert review.folder
    image, orientation = volumes.voxels_of(volume).image(), review.proposal.grid.orientation
    if hu_offset := case.read_source(review.folder).get("hu_offset"):
        with suppress(InputError):  # a volume that was loaded for the case has the offset in it already
            review.link(read_scan(image, hu_offset=hu_offset, orientation=orientation))
            return hu_offset
    review.link(read_scan(image, orientation=orientation))
    return 0.0


def find_volume(review: Review) -> tuple[Node, float] | None:
    for volume in filter(volumes.has_voxels, slicer.util.getNodesByClass(volumes.VOLUME_CLASS)):
        if sorted(volume.GetImageData().GetDimensions()) == sorted(review.proposal.grid.size):
            with suppress(InputError):
                return volume, link(review, volume)
    return None


def load_volume(review: Review) -> Node:
    assert review.folder
    try:
        scan = review.scan
    except InputError as error:
        cause = str(error).partition(" Link it again")[0]
        raise InputError(f"{cause} Load the scan into Slicer, then open the case again.") from error
    return volumes.add_volume(scan, review.folder.name)
