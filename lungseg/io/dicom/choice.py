"""Which series of a study to segment, and why not the others."""

import re
from fnmatch import fnmatchcase

from lungseg.io.dicom.kernels import sharpness
from lungseg.io.dicom.series import Series

ALL = "all"
_CHEST_LENGTH_MM = 200
_CHEST_WIDTH_MM = 280
_PROJECTION = re.compile(r"(?<![a-z])(mip|minip|min ip)(?![a-z])")
_EXPIRATION = re.compile(r"(?<![a-z])(exp|expir[a-z]*|exspir[a-z]*)(?![a-z])")
_CHEST = re.compile("chest|thora|lung|pulm")
_ELSEWHERE = re.compile("abd|pelv|liver|head|brain|skull|neck")


def choose(found: list[Series], wanted: str | None) -> tuple[list[Series], list[str]]:
    """The best series, or all that `wanted` names with the best first; and a line for each that was passed over."""
    usable = [series for series in found if not series.flaw]
    ranks = {id(series): _drawbacks(series, usable) for series in usable}
    ranked = sorted(usable, key=lambda series: list(ranks[id(series)].values()))
    chosen = ranked[:1] if wanted is None else [series for series in ranked if matches(series, wanted)]

    def reason(series: Series) -> str:
        if series.flaw or wanted is not None:
            return series.flaw or "not asked for"
        best = ranks[id(chosen[0])]
        return next((why for why, rank in ranks[id(series)].items() if rank > best[why]), "no better")

    return chosen, [f"{series.label}: {reason(series)}" for series in found if not any(series is c for c in chosen)]


def matches(series: Series, wanted: str) -> bool:
    """By number or UID; anything else is a pattern to find in the description or the kernel."""
    if wanted in (ALL, series.selector, series.short_selector, series.uid, str(series.number)):
        return True
    texts = (series.slices[0].description, series.slices[0].kernel)
    is_pattern = not re.fullmatch(r"[\d.:]+", wanted)
    return is_pattern and any(fnmatchcase(text.lower(), f"*{wanted.lower()}*") for text in texts)


def is_projection(series: Series) -> bool:
    return bool(_PROJECTION.search(f"{series.slices[0].description} {series.slices[0].image_type}".lower()))


def _drawbacks(series: Series, rivals: list[Series]) -> dict[str, float]:
    """Weightiest first; lower is better."""
    first = series.slices[0]
    words = first.description.lower()
    region = words if _CHEST.search(words) or _ELSEWHERE.search(words) else first.body_part.lower()
    return {
        "a projection (MIP)": is_projection(series),
        "described as another part of the body": bool(_ELSEWHERE.search(region) and not _CHEST.search(region)),
        "not axial": abs(series.cosines[2, 2]) < 0.8,
        "covers less of the body": series.steps_mm.sum()
        < min(_CHEST_LENGTH_MM, 0.8 * max(rival.steps_mm.sum() for rival in _parallel(series, rivals))),
        "a narrow field of view": _width_mm(series)
        < min(_CHEST_WIDTH_MM, 0.8 * max(map(_width_mm, _parallel(series, rivals)))),
        "has damaged files": bool(series.broken_files) or any(piece.damaged for piece in series.stack),
        "slices are missing": series.steps_mm.max() > 1.5 * series.step_mm,
        "described as expiration": bool(_EXPIRATION.search(words)),
        "thicker slices": round(series.step_mm, 1),
        "a sharper kernel": sharpness(first.kernel),
        "derived from another series": first.image_type.startswith("DERIVED"),
        "fewer slices": -len(series.stack),
    }


def _parallel(series: Series, rivals: list[Series]) -> list[Series]:
    return [rival for rival in rivals if abs(rival.cosines[:, 2] @ series.cosines[:, 2]) > 0.8]


def _width_mm(series: Series) -> float:
    return series.slices[0].columns * series.slices[0].pixel_mm[0]
