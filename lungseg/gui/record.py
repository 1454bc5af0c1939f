"""A review's copy in the scene, so that a saved scene resumes on any computer.

Slicer gives no notice before it saves a scene, so the copy is kept current with every decision.
"""

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer

from lungseg.errors import InputError
from lungseg.gui import shelf
from lungseg.gui.volumes import Node, fingerprint
from lungseg.storage import check_format, refusing_damage

if TYPE_CHECKING:
    from lungseg import Review

FORMAT_VERSION = 1
_KIND = "review in a scene"


class Record:
    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def all_of(cls, module: str) -> list["Record"]:
        found = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [cls(node) for node in found if node.GetAttribute("LungSeg.Module") == module]

    @classmethod
    def create(cls, module: str, volume: Node, review: "Review") -> "Record":
        from lungseg.review import case

        assert review.folder
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName(f"{module} review")
        node.SetAttribute("LungSeg.Module", module)
        node.SetParameter("proposal", base64.b64encode((review.folder / case.PROPOSAL).read_bytes()).decode())
        source = case.read_source(review.folder)
        header = {
            "format": f"lungseg {_KIND}",
            "format_version": FORMAT_VERSION,
            "proposal": case.read_decisions(review.folder)["proposal"],
            "source": {name: source[name] for name in ("voxel_hash", "hu_offset", "orientation") if name in source},
        }
        node.SetParameter("header", json.dumps(header))
        slicer.mrmlScene.AddNode(node).SetNodeReferenceID("volume", volume.GetID())
        return cls(node)

    @property
    def volume(self) -> Node:
        return self.node.GetNodeReference("volume")

    @property
    def result(self) -> Node:
        return self.node.GetNodeReference("result")

    @property
    def result_as_read(self) -> str:
        """The voxels that the result had when the review last wrote or read it. Whatever differs is a new edit."""
        return self.node.GetParameter("result")

    def keep_result(self, result: Node, voxels: str) -> None:
        self.node.SetNodeReferenceID("result", result.GetID() if result else None)
        self.node.SetParameter("result", voxels)

    def keep_decisions(self, review: "Review", slot: shelf.Slot) -> None:
        self.node.SetParameter("slot", slot.key)
        self.node.SetParameter("commands", json.dumps([command.stored for command in review.commands]))

    def find_case(self) -> tuple[shelf.Slot, Path | None]:
        """The case, if it has all the scene's decisions, or else a new one made from the scene's copy.

        Also the case that was passed over for having other decisions.
        """
        from lungseg.review import case

        with refusing_damage(Path(self.node.GetName()), _KIND):
            header, commands = (json.loads(self.node.GetParameter(name)) for name in ("header", "commands"))
            check_format(header, Path(self.node.GetName()), _KIND, FORMAT_VERSION)
            proposal = base64.b64decode(self.node.GetParameter("proposal"))
            decisions, source = {"proposal": header["proposal"], "commands": commands}, dict(header["source"])
        slot = shelf.Slot(fingerprint(self.volume), Path(self.node.GetParameter("slot")).stem or "none")
        there = _decisions_in(slot.folder)
        if there and there["proposal"] == decisions["proposal"] and there["commands"][: len(commands)] == commands:
            return slot, None
        copy = shelf.Slot.new(slot.scan)
        copy.folder.mkdir(parents=True)
        case.write_json(copy.folder / case.SOURCE, "scan link", source)
        case.write_json(copy.folder / case.DECISIONS, "list of decisions", decisions)
        (copy.folder / case.PROPOSAL).write_bytes(proposal)
        return copy, slot.folder if there else None


def _decisions_in(folder: Path) -> dict[str, Any] | None:
    from lungseg.review import case

    try:
        return case.read_decisions(folder) if case.is_case(folder) else None
    except InputError:
        return None
