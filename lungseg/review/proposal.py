"""What a method hands to the reviewer."""

from dataclasses import dataclass, field
from typing import Any

from lungseg.imaging.lattice import Lattice
from lungseg.imaging.runs import Runs
from lungseg.io.grid import Grid
from lungseg.review.chunk import Chunk
from lungseg.storage import Arrays


@dataclass(frozen=True)
class Proposal:
    grid: Grid
    core: Runs
    """What is taken as lung, labelled by side, in the grid's anatomical view."""
    chunk_ids: Runs
    """Chunks overlap neither each other nor the core."""
    chunks: tuple[Chunk, ...]
    """With ids from 1, and the classifier's decisions."""
    lattice: Lattice
    layers: Arrays = field(default_factory=dict)
    """Each input or stage by its name: a boolean mask on the lattice."""
    evidence: Arrays = field(default_factory=dict)
    """uint8 maps on the lattice that score new chunks: "lung" and "effusion" (255 is certain), and "side"."""
    features: Arrays = field(default_factory=dict)
    """What the classifiers saw, kept for training. A review stores it unread."""
    findings: dict[str, Any] = field(default_factory=dict)
    """The method's own figures for the report, as JSON."""
    concerns: tuple[str, ...] = ()
    """Reasons for review that no decision on a chunk can settle."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """version, method, model (name and fingerprint) and options, as JSON with no path in it."""
