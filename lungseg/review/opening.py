"""Reading a case folder, and checking that its files belong together."""

from pathlib import Path
from typing import Any

from lungseg.errors import InputError
from lungseg.review import case
from lungseg.review.commands import restore_command
from lungseg.review.history import History
from lungseg.review.proposal import Proposal
from lungseg.review.proposal_file import read_proposal
from lungseg.review.scan_link import ScanLink
from lungseg.review.state import State
from lungseg.storage import refusing_damage


def read_case(folder: Path) -> tuple[Proposal, ScanLink, History, dict[str, Any]]:
    """The proposal, its scan, the history, and the content of decisions.json that the history came from."""
    if not case.is_case(folder):
        cause = f"it has no {case.PROPOSAL}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a LungSeg case: {cause}. Choose a folder that `lungseg segment` wrote.")
    decisions = case.read_decisions(folder)
    stored = read_proposal(folder / case.PROPOSAL)
    if decisions["proposal"] != stored.fingerprint:
        raise InputError(f"{folder / case.DECISIONS} belongs to another scan or run than {case.PROPOSAL} beside it.")
    history = History(State.proposed(stored.proposal))
    with refusing_damage(folder / case.DECISIONS, "list of decisions"):
        for command in decisions["commands"]:
            history.do(restore_command(command, history.state))
    link = ScanLink.from_case(folder, stored.proposal.grid, stored.facts, stored.voxel_hash)
    return stored.proposal, link, history, decisions
