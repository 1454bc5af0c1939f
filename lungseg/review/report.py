"""The content of report.json."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from lungseg.imaging.runs import Runs
from lungseg.io.scan import Scan
from lungseg.measure.densitometry import DENSITY_MEASURES, densitometry, histogram
from lungseg.review.case import FORMAT_VERSION
from lungseg.review.chunk import Side
from lungseg.review.commands import Command
from lungseg.review.proposal import Proposal
from lungseg.review.proposal_file import as_json
from lungseg.review.risk import assess
from lungseg.review.scan_link import ScanLink
from lungseg.review.state import State
from lungseg.review.survey import Survey, survey

_NO_SCAN = "The scan was not found, so densities are missing. Link the scan again to get them."


def make_report(
    proposal: Proposal, link: ScanLink, state: State, commands: Sequence[Command], result: Runs
) -> dict[str, Any]:
    scan = link.scan_if_found()
    figures = survey(proposal, state, result)
    assessment = assess(figures, (*link.facts.concerns, *proposal.concerns))
    measurements = _volumes(figures, assessment.partial)
    for name, densities in zip(measurements, _densities(scan, result, proposal.grid.voxel_ml), strict=True):
        measurements[name] |= densities
    report = {
        "format": "lungseg report",
        "format_version": FORMAT_VERSION,
        "out_of_date": False,
        "needs_review": bool(assessment.reasons),
        "risk": assessment.risk,
        "reasons": assessment.reasons,
        "warnings": [*link.facts.warnings, *([] if scan else [_NO_SCAN])],
        "measurements": measurements,
        "checks": assessment.checks,
        "acquisition": link.facts.acquisition,
        "findings": proposal.findings,
        "provenance": proposal.provenance,
        "review": review_summary(state, commands),
    }
    return as_json(report)


def review_summary(state: State, commands: Sequence[Command]) -> dict[str, Any]:
    deciders = [chunk.decided_by for chunk in state.chunks.values() if chunk.decided_by]
    return {
        "chunks": len(state.chunks),
        "decided": len(deciders),
        "decided_by": dict(Counter(deciders)),
        "edited": bool(len(state.edits.starts)),
        "reviewers": sorted({command.by for command in commands}),
        "last_change": commands[-1].at if commands else None,
    }


def _volumes(figures: dict[Side, Survey], partial: set[Side]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "volume_ml": round(sum(figures[side].volume_ml for side in sides), 2),
            "partial": bool(partial.intersection(sides)),
            "effusion_ml": round(sum(figures[side].effusion_ml for side in sides), 2),
        }
        for name, sides in (("right", [Side.RIGHT]), ("left", [Side.LEFT]), ("both", list(Side)))
    }


def _densities(scan: Scan | None, result: Runs, voxel_ml: float) -> list[dict[str, Any]]:
    if scan is None:
        return [dict.fromkeys(DENSITY_MEASURES)] * 3
    right, left = (histogram(scan.hu, result.select(result.labels == side)) for side in Side)
    return [densitometry(counts, voxel_ml) for counts in (right, left, right + left)]
