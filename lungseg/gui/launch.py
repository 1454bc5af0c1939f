"""What the worker needs to segment a volume."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lungseg.gui import nodes, volumes
from lungseg.gui.volumes import Node


@dataclass(frozen=True)
class Request:
    options: dict[str, Any]
    """For `lungseg.segment`."""
    reading: dict[str, Any] = field(default_factory=dict)
    """For `read_scan`."""
    masks: list[Node] = field(default_factory=list)

    def arguments(self, volume: Node, scratch: Path, case: Path) -> dict[str, Any]:
        """For `worker.segment`. The voxels go as files in `scratch`."""
        masks = [nodes.outside_mask(node, volume).save(scratch / f"mask{n}") for n, node in enumerate(self.masks)]
        return {
            "scan": volumes.voxels_of(volume).save(scratch / "scan"),
            "origin": volumes.origin_of(volume),
            "masks": masks,
            "case": str(case),
            "reading": self.reading,
            "options": self.options,
        }
