"""The lungs, chunks and manual edits in the slice views and in 3D. Built once; a decision only recolours it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import slicer

from lungseg.gui import nodes, palette
from lungseg.gui.palette import Look, Paint
from lungseg.gui.surfaces import Surface, coarsen, lung_surface
from lungseg.gui.volumes import Node, index_to_ras
from lungseg.imaging.run_algebra import paint, with_labels
from lungseg.imaging.runs import Runs
from lungseg.review.chunk import Side
from lungseg.review.state import ReviewChunk

if TYPE_CHECKING:
    from lungseg import Review

_LUNGS = {Side.RIGHT: Paint(palette.RIGHT, palette.LUNG_FILL), Side.LEFT: Paint(palette.LEFT, palette.LUNG_FILL)}
_EDITS = [Paint(c, palette.PERSON_FILL) for c in (palette.RIGHT, palette.LEFT, palette.EFFUSION, palette.REJECTED)]
_FIXED = dict(enumerate([*_LUNGS.values(), *_EDITS], start=1))
BEFORE_CHUNKS = len(_FIXED)
"""A chunk's label in the overlay is its id plus this."""
_CHUNK_STEP_MM = 2.0


class Overlay:
    def __init__(self, review: "Review") -> None:
        self._review, self._built_from = review, (review.chunk_ids, review.edits)
        self._painted: dict[int, Paint] = {}
        self._picked: set[int] = set()
        chunks = [*review.chunks, *review.groups]
        labels, to_ras = _label_box(review)
        self._slices = slicer.vtkMRMLSegmentationNode()
        self._slices.SetName("LungSeg review")
        image = nodes.labelmap(labels, to_ras)
        for label in (*_FIXED, *(chunk.id + BEFORE_CHUNKS for chunk in chunks)):
            segment = nodes.new_segment(image, label, str(label), palette.PICKED)
            self._slices.GetSegmentation().AddSegment(segment, str(label))
        nodes.add_private_segmentation(self._slices)
        self._colours, self._highlight = (nodes.add_slice_display(self._slices) for _ in range(2))
        with nodes.one_update(self._highlight):
            self._highlight.SetAllSegmentsVisibility(False)
            self._highlight.SetVisibility2DFill(False)

        coarse, coarse_to_ras = coarsen(labels, to_ras, _CHUNK_STEP_MM)
        self._label_count = max((chunk.id for chunk in chunks), default=0) + BEFORE_CHUNKS + 1
        solid, side = np.zeros((2, self._label_count), np.uint16)
        listed = [chunk.id + BEFORE_CHUNKS for chunk in review.chunks]
        solid[listed], side[1:5] = listed, [*Side, *Side]
        self.lungs = lung_surface(side[coarse], coarse_to_ras)
        self._chunks = Surface("LungSeg chunks", solid[coarse], coarse_to_ras)
        self.nodes: list[Node] = [self._slices, self.lungs.node, self._chunks.node]

    @property
    def is_current(self) -> bool:
        chunk_ids, edits = self._built_from
        return chunk_ids is self._review.chunk_ids and edits is self._review.edits

    def show(self, picked_ids: Sequence[int], look: Look) -> None:
        picked = {chunk_id + BEFORE_CHUNKS for chunk_id in picked_ids}
        paints = dict(_FIXED)
        for chunk in (*self._review.chunks, *self._review.groups):
            paints[chunk.id + BEFORE_CHUNKS] = _paint(chunk, chunk.id in picked_ids)
        with nodes.one_update(self._colours):
            for label, wanted in paints.items():
                if self._painted.get(label) != wanted:
                    self._colours.SetSegmentOverrideColor(str(label), *wanted.colour)
                    self._colours.SetSegmentOpacity2DFill(str(label), wanted.fill)
                    self._colours.SetSegmentOpacity2DOutline(str(label), wanted.outline)
            self._colours.SetVisibility2DFill(not look.outlines_only)
            self._colours.SetVisibility(not look.hidden)
        with nodes.one_update(self._highlight):
            for label in picked ^ self._picked:
                self._highlight.SetSegmentVisibility(str(label), label in picked)
            self._highlight.SetVisibility(not look.hidden)
        if paints != self._painted or picked != self._picked:
            colours = np.zeros((self._label_count, 3))
            for label, wanted in paints.items():
                colours[label] = palette.PICKED if label in picked else palette.in_three_d(wanted)
            self._chunks.paint(colours)
        self._painted, self._picked = paints, picked
        for surface in (self.lungs, self._chunks):
            surface.node.SetDisplayVisibility(not look.hidden)


def _paint(chunk: ReviewChunk, is_picked: bool) -> Paint:
    """Slivers that a rule decided would clutter every edge, so they look like what they became."""
    if not chunk.is_group or chunk.decided_by or is_picked:
        return palette.paint_of(chunk)
    return _LUNGS[chunk.side] if chunk.accepted else Paint(palette.REJECTED, 0.0, 0.0)


def _label_box(review: "Review") -> tuple[np.ndarray, np.ndarray]:
    """The box around everything that is drawn, and the matrix that places it."""
    chunks = review.chunk_ids
    runs = Runs.join([review.proposal.core, with_labels(chunks, chunks.labels.astype(np.int32) + BEFORE_CHUNKS)])
    runs = paint(runs, with_labels(review.edits, review.edits.labels + len(_LUNGS)))
    labels, corner = nodes.cropped(runs)
    return labels, index_to_ras(review.proposal.grid, corner)


def layer_node(review: "Review", name: str) -> Node:
    """The outline of one input or stage, on the coarse grid that it was computed on."""
    lattice, mask = review.proposal.lattice, review.proposal.layers[name]
    cell_in_voxels = np.diag([*np.divide(lattice.step_mm, lattice.scan_spacing_mm)[::-1], 1])
    to_ras = index_to_ras(review.proposal.grid, lattice.to_scan((0, 0, 0))) @ cell_in_voxels
    node = slicer.vtkMRMLSegmentationNode()
    node.SetName(f"LungSeg {name}")
    segment = nodes.new_segment(nodes.labelmap(mask.astype(np.uint8), to_ras), 1, name, palette.LAYER)
    node.GetSegmentation().AddSegment(segment)
    nodes.add_slice_display(nodes.add_private_segmentation(node)).SetOpacity2DFill(0.25)
    return node
