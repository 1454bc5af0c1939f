"""A sheet of slices through a result's worst errors: a number hides what a picture shows."""

import numpy as np
from PIL import Image, ImageDraw

from lungseg.imaging.morphology import bounding_box
from lungseg.io.terminology import SEGMENTS
from lungseg.measure.overlap import outer_layer
from Testing.evaluation.truth import BAND, LUNG, TUMOUR

_TILE = 400
_COLUMNS = 4
_EXTRA, _MISSED, _FAILED_PROBE = (255, 0, 160), (255, 230, 0), (255, 60, 60)
_LEGEND = "outlines: the result    magenta: wrongly included    yellow: missed    red circle: a failed probe"


def write_overlay(path, scan, result, truth, probes):
    """Eight axial and four coronal slices."""
    failed = [np.rint(scan.grid.index_of(probe["point_mm"])).astype(int) for probe in probes if not probe["passed"]]
    shown = (result.decode() > 0) | (truth.zones > 0)
    for index in failed:
        shown[tuple(index)] = True
    box = bounding_box(shown if shown.any() else ~shown, margin=24)
    corner = [part.start for part in box]
    failed = [index - corner for index in failed]
    labels, zones = result.decode(box), truth.zones[box]
    errors = np.zeros(labels.shape, np.uint8)
    if truth.lungs is not None:
        for side in LUNG:
            found, expected = labels == side, (zones & LUNG[side]) > 0
            wrong = (found != expected) & ((zones & (BAND[side] | TUMOUR)) == 0)
            errors[wrong] = 1 + expected[wrong]

    volumes = (scan.hu[box], labels, errors)
    views = [(axis, at) for axis, count in ((0, 8), (1, 4)) for at in _levels(labels, errors, failed, axis, count)]
    sheet = Image.new("RGB", (_COLUMNS * _TILE, len(views) // _COLUMNS * _TILE))
    for place, (axis, at) in enumerate(views):
        tile = _tile(*(volume.take(at, axis) for volume in volumes))
        for index in failed:
            if index[axis] == at:
                row, column = np.delete(index, axis)
                ImageDraw.Draw(tile).ellipse((column - 9, row - 9, column + 9, row + 9), outline=_FAILED_PROBE, width=2)
        size_mm = np.multiply(tile.size, np.delete(scan.grid.spacing_mm, axis)[::-1])
        tile = tile.resize(np.rint(size_mm * _TILE / size_mm.max()).astype(int).tolist())
        tile = tile.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if axis else tile
        ImageDraw.Draw(tile).text((4, 4), f"{'zy'[axis]} = {at + corner[axis]}", "white", stroke_width=1, stroke_fill=0)
        sheet.paste(tile, (place % _COLUMNS * _TILE, place // _COLUMNS * _TILE))
    ImageDraw.Draw(sheet).text((4, sheet.height - 16), _LEGEND, "white")
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def _levels(labels, errors, failed, axis, count):
    """In each of `count` bands, a failed probe's slice, else the one with most errors, else the middle one."""
    others = tuple({0, 1, 2} - {axis})
    interest = np.count_nonzero(errors, others).astype(float)
    interest[[index[axis] for index in failed]] = np.inf
    filled = np.flatnonzero(labels.any(others) | (interest > 0))
    bands = np.array_split(filled if len(filled) >= count else np.arange(len(interest)), count)
    return [int(band[interest[band].argmax() if interest[band].any() else len(band) // 2]) for band in bands]


def _tile(hu, labels, errors):
    pixels = np.repeat(np.interp(hu, (-1000, -200, 250), (0, 110, 255))[..., None], 3, axis=2)
    for kind, colour in enumerate((_EXTRA, _MISSED), start=1):
        pixels[errors == kind] = (pixels[errors == kind] + colour) / 2
    for segment in SEGMENTS:
        pixels[outer_layer(labels[None] == segment.label, (1, 2))[0]] = np.multiply(segment.color, 255)
    return Image.fromarray(pixels.astype(np.uint8))
