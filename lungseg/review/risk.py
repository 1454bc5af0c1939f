"""The plausibility checks behind `needs_review`.

Each check gives a figure as a multiple of its limit. The largest multiple m gives the risk m / (1 + m), so the risk
is 0.5 or more exactly when there is a reason for review, and still ranks the scans on either side of that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lungseg.review.chunk import Side
from lungseg.review.survey import Survey


@dataclass(frozen=True)
class Limits:
    absent_lung_ml: float = 100.0
    smallest_lung_ml: float = 500.0
    largest_lung_ml: float = 5500.0
    usual_right_share: float = 0.535
    right_share_deviation: float = 0.135
    doubtful_share: float = 0.025
    """Expected wrong volume of the undecided chunks. This and the next shares are of one lung's volume."""
    missed_share: float = 0.015
    excess_share: float = 0.015
    disputed_share: float = 0.12
    cut_off_cm2: float = 3.0
    concern_multiple: float = 1.5
    """What a finding counts for that is either there or not."""


LIMITS = Limits()


@dataclass(frozen=True)
class Check:
    name: str
    figure: float
    multiple: float
    reason: str


@dataclass(frozen=True)
class Assessment:
    risk: float
    reasons: list[str]
    """Concerns first, since they may be the cause of the rest; then the weightiest."""
    checks: dict[str, float]
    partial: set[Side]


def assess(lungs: dict[Side, Survey], concerns: Sequence[str], limits: Limits = LIMITS) -> Assessment:
    partial = {side for side, lung in lungs.items() if max(lung.cut_cm2.values()) >= limits.cut_off_cm2}
    present = {side: lung for side, lung in lungs.items() if lung.volume_ml >= limits.absent_lung_ml}
    checks = []
    for side, lung in lungs.items():
        checks += [*_extent(side, lung, side in partial, limits), *_doubts(side, lung, limits)]
    if len(present) == len(Side):
        checks.append(_balance(lungs, limits))
    figures = {check.name: round(check.figure, 4) for check in checks}
    checks.sort(key=lambda check: -check.multiple)
    checks[:0] = [Check("concern", 1, limits.concern_multiple, concern) for concern in dict.fromkeys(concerns)]
    worst = max(check.multiple for check in checks)
    reasons = [check.reason for check in checks if check.multiple >= 1]
    return Assessment(int(1e4 * worst / (1 + worst)) / 1e4, reasons, figures, partial)


def _extent(side: Side, lung: Survey, is_partial: bool, limits: Limits) -> Iterator[Check]:
    name, volume_ml = side.name.lower(), lung.volume_ml
    edges = " and ".join(edge for edge, area in lung.cut_cm2.items() if area >= limits.cut_off_cm2)
    yield Check(
        f"{name}_cut_off_cm2",
        max(lung.cut_cm2.values()),
        limits.concern_multiple * is_partial,
        f"The {name} lung is cut off at the {edges} of the scan, so its measurements are partial.",
    )
    if volume_ml < limits.absent_lung_ml:
        multiple = 2 * limits.concern_multiple
        reason = f"No {name} lung was found ({volume_ml:.0f} ml). Check whether it is absent, collapsed or opaque."
    elif volume_ml <= limits.smallest_lung_ml and not is_partial:
        multiple = min(limits.smallest_lung_ml / volume_ml, 2 * limits.concern_multiple)
        reason = f"The {name} lung is only {volume_ml:.0f} ml. Look for collapsed or opaque lung that was left out."
    else:
        multiple = volume_ml / limits.largest_lung_ml * (volume_ml >= limits.largest_lung_ml)
        reason = f"The {name} lung is {volume_ml:.0f} ml, which is very large. Look for other air that was included."
    yield Check(f"{name}_volume_ml", volume_ml, multiple, reason)


def _balance(lungs: dict[Side, Survey], limits: Limits) -> Check:
    right_ml, left_ml = (lungs[side].volume_ml for side in Side)
    share = right_ml / (right_ml + left_ml)
    small = "right" if share < limits.usual_right_share else "left"
    return Check(
        "right_share",
        share,
        (abs(share - limits.usual_right_share) / limits.right_share_deviation) ** 2,
        f"The lungs are unequal: right {right_ml:.0f} ml, left {left_ml:.0f} ml. "
        f"Look for {small} lung that was left out or given to the other side.",
    )


def _doubts(side: Side, lung: Survey, limits: Limits) -> Iterator[Check]:
    name = side.name.lower()

    def check(what: str, volume_ml: float, limit: float, reason: str) -> Check:
        share = volume_ml / max(lung.volume_ml, limits.smallest_lung_ml)
        return Check(f"{name}_{what}_share", share, share / limit, reason)

    wrong_ml = sum(chunk.expected_wrong_ml for chunk in lung.doubtful)
    first = ", ".join(f"chunk {chunk.id}" for chunk in lung.doubtful[:3])
    reason = f"About {wrong_ml:.0f} ml of the {name} lung may be wrongly decided. Start with {first}."
    yield check("doubtful", wrong_ml, limits.doubtful_share, reason)
    reason = (
        f"{lung.missed.volume_ml:.0f} ml that looks like lung was left out on the {name}, "
        f"mostly {lung.missed.place}. Accept or add a chunk there if it is lung."
    )
    yield check("missed", lung.missed.volume_ml, limits.missed_share, reason)
    reason = (
        f"{lung.excess.volume_ml:.0f} ml of the {name} lung, mostly {lung.excess.place}, does not look like lung. "
        "Reject or erase it if it is not."
    )
    yield check("excess", lung.excess.volume_ml, limits.excess_share, reason)
    reason = (
        f"The input segmentations disagree on {lung.disputed.volume_ml:.0f} ml of the {name} lung, "
        f"mostly {lung.disputed.place}. Check the outline there."
    )
    yield check("disputed", lung.disputed.volume_ml, limits.disputed_share, reason)
