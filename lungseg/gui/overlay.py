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
from lungseg.review.chunk import Decision
from lungseg.review.state import ReviewChunk

if TYPE_CHECKING:
    from lungseg import Review

_LUNGS = [Paint(colour, 0.0) for colour in (palette.RIGHT, palette.LEFT)]
"""Outlines alone, so that the parenchyma keeps its grey values."""
_EDITS = [Paint(c, palette.PERSON_FILL) for c in (palette.RIGHT, palette.LEFT, palette.EFFUSION, palette.REJECTED)]
_FIXED = dict(enumerate([*_LUNGS, *_EDITS], start=1))
_NAMES = "Right lung", "Left lung", "Edit: right lung", "Edit: left lung", "Edit: effusion", "Edit: erased"
"""For Slicer's Data Probe."""
BEFORE_CHUNKS = len(_FIXED)
"""A chunk's label in the overlay is its id plus this."""
_CHUNK_STEP_MM = 2.0
_RING_PIXELS = 3
_LOOKS_BRIGHT_HU = -300


class Overlay:
    def __init__(self, review: "Review") -> None:
        self._review, self._built_from = review, (review.chunk_ids, review.edits)
        self._painted: dict[int, Paint] = {}
        self._picked: set[int] = set()
        chunks = [*review.chunks, *review.groups]
        (lungs, lungs_to_ras), (labels, to_ras) = (_boxed(review, runs) for runs in (_lungs(review), _parts(review)))
        self._slices = slicer.vtkMRMLSegmentationNode()
        self._slices.SetName("LungSeg review")
        below, above = nodes.labelmap(lungs, lungs_to_ras), nodes.labelmap(labels, to_ras)
        names = dict(zip(_FIXED, _NAMES, strict=True)) | {c.id + BEFORE_CHUNKS: f"Chunk {c.id}" for c in chunks}
        for label, name in names.items():
            image = below if label <= len(_LUNGS) else above
            segment = nodes.new_segment(image, label, name, palette.PICKED)
            self._slices.GetSegmentation().AddSegment(segment, str(label))
        nodes.add_private_segmentation(self._slices)
        self._colours = nodes.add_slice_display(self._slices)
        self._ring = _add_ring(self._slices, chunks)

        coarse, coarse_to_ras = coarsen(labels, to_ras, _CHUNK_STEP_MM)
        self._label_count = max((chunk.id for chunk in chunks), default=0) + BEFORE_CHUNKS + 1
        solid = np.zeros(self._label_count, np.uint16)
        listed = [chunk.id + BEFORE_CHUNKS for chunk in review.chunks]
        solid[listed] = listed
        self.lungs = lung_surface(lungs, lungs_to_ras)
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
        with nodes.one_update(self._ring):
            for label in picked ^ self._picked:
                self._ring.SetSegmentVisibility(str(label), label in picked)
            self._ring.SetVisibility(not look.hidden)
        if paints != self._painted or picked != self._picked:
            colours = np.zeros((self._label_count, 3))
            for label, wanted in paints.items():
                colours[label] = palette.PICKED if label in picked else palette.in_three_d(wanted)
            self._chunks.paint(colours)
        self._painted, self._picked = paints, picked
        for surface in (self.lungs, self._chunks):
            surface.node.SetDisplayVisibility(not look.hidden)


def _add_ring(node: Node, chunks: Sequence[ReviewChunk]) -> Node:
    """The thick outline of picked chunks: white around air, and black around tissue."""
    display = nodes.add_slice_display(node)
    with nodes.one_update(display):
        display.SetAllSegmentsVisibility(False)
        display.SetVisibility2DFill(False)
        display.SetSliceIntersectionThickness(_RING_PIXELS)
        for chunk in chunks:
            if chunk.mean_hu > _LOOKS_BRIGHT_HU:
                display.SetSegmentOverrideColor(str(chunk.id + BEFORE_CHUNKS), 0, 0, 0)
    return display


def _paint(chunk: ReviewChunk, is_picked: bool) -> Paint:
    """Slivers that a rule decided would clutter every edge, so they look like what they became."""
    if not chunk.is_group or chunk.decided_by or is_picked:
        return palette.paint_of(chunk)
    return Paint(palette.EFFUSION, palette.CLASSIFIER_FILL * (chunk.decision is Decision.EFFUSION), 0.0)


def _lungs(review: "Review") -> Runs:
    """With the slivers that a rule took as lung, so that each lung has one clean outline."""
    proposal = review.proposal
    sides = np.array([0, *(chunk.side * (chunk.is_group and chunk.accepted) for chunk in proposal.chunks)], np.uint8)
    return paint(proposal.core, proposal.chunk_ids.relabel(sides))


def _parts(review: "Review") -> Runs:
    chunks, edits = review.chunk_ids, review.edits
    labelled = with_labels(chunks, chunks.labels.astype(np.int32) + BEFORE_CHUNKS)
    return paint(labelled, with_labels(edits, edits.labels + len(_LUNGS)))


def _boxed(review: "Review", runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """The box around the runs, and the matrix that places it."""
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
