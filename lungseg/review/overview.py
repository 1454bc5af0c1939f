"""overview.png: three axial and two coronal views in a lung window, with the outlines and the doubtful chunks."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from lungseg.imaging.run_algebra import labels_at
from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.io.scan import Scan
from lungseg.io.terminology import SEGMENTS
from lungseg.review.state import ReviewChunk, State
from lungseg.storage import replacing

_WIDTH = 1080
_WINDOW_HU = (-1100, 400)
_MARGIN_MM = 20
_DOUBT_COLOUR = (240, 228, 66)
_MOST_DOUBTS = 12
_LEGEND_HEIGHT = 26


def write_overview(path: Path, grid: Grid, scan: Scan | None, result: Runs, state: State) -> None:
    doubts = [chunk for chunk in state.chunks.values() if chunk.is_unsure]
    doubts = sorted(doubts, key=lambda chunk: -chunk.expected_wrong_ml)[:_MOST_DOUBTS]
    extent = result.box() if len(result.starts) else tuple(slice(0, size) for size in grid.shape)
    margins = np.rint(_MARGIN_MM / np.array(grid.spacing_mm))
    spans = [(part.start - margin, part.stop + margin) for part, margin in zip(extent, margins, strict=True)]
    points = [grid.index_of(chunk.point_mm) for chunk in doubts]

    def view(axis: int, index: int, width: int) -> Image.Image:
        voxels, inside = _plane(grid, spans, axis, index, width)
        hu = np.full(voxels.shape, _WINDOW_HU[0]) if scan is None else scan.hu.reshape(-1)[voxels]
        labels, ids = (labels_at(runs, voxels) * inside for runs in (result, state.chunk_ids))
        return _draw(np.where(inside, hu, _WINDOW_HU[0]), labels, ids, doubts)

    rows = [
        [view(axis, index, _WIDTH // count) for index in _levels(extent[axis], [p[axis] for p in points], count)]
        for axis, count in ((0, 3), (1, 2))
    ]
    picture = Image.new("RGB", (_WIDTH, sum(row[0].height for row in rows) + _LEGEND_HEIGHT))
    top = 0
    for row in rows:
        for column, tile in enumerate(row):
            picture.paste(tile, (column * tile.width, top))
        top += row[0].height
    _draw_legend(ImageDraw.Draw(picture), top + _LEGEND_HEIGHT // 2)
    with replacing(path) as draft:
        picture.save(draft, "PNG", compress_level=2)


def _levels(extent: slice, doubtful: list[float], count: int) -> list[int]:
    """A level in each of `count` bands, from head or back: through its most doubtful chunk if it has one."""
    edges = np.linspace(extent.start - 0.5, extent.stop - 0.5, count + 1)
    evenly = np.linspace(extent.start, extent.stop - 1, count + 2)[1:-1]
    levels = [next((at for at in doubtful if edges[n] <= at < edges[n + 1]), evenly[n]) for n in range(count)]
    return [round(level) for level in reversed(levels)]


def _plane(
    grid: Grid, spans: list[tuple[float, float]], axis: int, index: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each square pixel of a view, the flat index of its voxel, and whether the scan reaches there."""
    down = 1 - axis
    down_mm, across_mm = (np.ptp(spans[n]) * grid.spacing_mm[n] for n in (down, 2))
    pixel_mm = max(down_mm / 1.2, across_mm) / width
    rows, columns = (
        np.floor(np.mean(spans[n]) + (np.arange(pixels) - pixels / 2) * pixel_mm / grid.spacing_mm[n]).astype(int)
        for n, pixels in ((down, round(down_mm / pixel_mm)), (2, width))
    )
    rows = rows[:, None] if axis == 0 else rows[::-1, None]
    inside = (rows >= 0) & (rows < grid.shape[down]) & (columns >= 0) & (columns < grid.shape[2])
    z, y = (index, rows) if axis == 0 else (rows, index)
    return np.ravel_multi_index(tuple(np.broadcast_arrays(z, y, columns)), grid.shape, mode="clip"), inside


def _outline(mask: np.ndarray) -> np.ndarray:
    return mask & ~ndimage.binary_erosion(mask, np.ones((3, 3)))


def _colour(fractions: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(round(255 * fraction) for fraction in fractions)


def _write(pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, colour: tuple[int, ...], anchor: str) -> None:
    pen.text(at, text, colour, ImageFont.load_default(14), anchor, stroke_width=2, stroke_fill="black")


def _draw(hu: np.ndarray, labels: np.ndarray, ids: np.ndarray, doubts: list[ReviewChunk]) -> Image.Image:
    pixels = np.repeat(np.interp(hu, _WINDOW_HU, (0, 255)).astype(np.uint8)[..., None], 3, axis=2)
    shown = {chunk.id: mask for chunk in doubts if (mask := ids == chunk.id).any()}
    for mask in shown.values():
        pixels[mask] = 0.6 * pixels[mask] + 0.4 * np.array(_DOUBT_COLOUR)
    for segment in SEGMENTS:
        pixels[_outline(labels == segment.label)] = _colour(segment.color)
    tile = Image.fromarray(pixels)
    pen = ImageDraw.Draw(tile)
    for chunk_id, mask in shown.items():
        rows, columns = np.nonzero(mask)
        _write(pen, (columns[len(rows) // 2], rows[len(rows) // 2]), str(chunk_id), _DOUBT_COLOUR, "mm")
    _write(pen, (4, 4), "R", (255, 255, 255), "lt")
    _write(pen, (tile.width - 4, 4), "L", (255, 255, 255), "rt")
    return tile


def _draw_legend(pen: ImageDraw.ImageDraw, middle: int) -> None:
    entries = [(segment.name, _colour(segment.color)) for segment in SEGMENTS] + [("Doubtful chunk", _DOUBT_COLOUR)]
    for number, (name, colour) in enumerate(entries):
        left = 8 + 170 * number
        pen.rectangle((left, middle - 5, left + 10, middle + 5), colour)
        _write(pen, (left + 16, middle), name, (255, 255, 255), "lm")
