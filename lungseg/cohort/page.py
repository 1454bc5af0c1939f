"""The cohort as a page that works offline.

The page itself holds case numbers and figures. Names, the list's columns and comments are in a script beside it, so a
copy that is sent on alone identifies nobody.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from lungseg.cohort.folder import BatchFolder
from lungseg.cohort.rows import Row
from lungseg.storage import replacing
from lungseg.version import __version__

_NAMES_SCRIPT = "records/names.js"
_FIGURES = {
    "volume_ml": "both_volume_ml",
    "right_ml": "right_volume_ml",
    "left_ml": "left_volume_ml",
    "mean_hu": "both_mean_hu",
    "effusion_ml": "both_effusion_ml",
}


def write_page(folder: BatchFolder, rows: Callable[[], Iterable[Row]]) -> None:
    from jinja2 import Environment, PackageLoader

    with replacing(folder.root / _NAMES_SCRIPT) as draft, draft.open("w", encoding="utf-8") as file:
        file.write("NAMES = [\n")
        file.writelines(json.dumps(_identifying(row)) + ",\n" for row in rows())
        file.write("];\n")
    template = Environment(loader=PackageLoader("lungseg.cohort"), autoescape=True).get_template("cohort.html")
    with replacing(folder.page) as draft, draft.open("w", encoding="utf-8") as file:
        cases = map(_anonymous, rows())
        file.writelines(template.generate(cases=cases, names_script=_NAMES_SCRIPT, version=__version__))


def _anonymous(row: Row) -> dict[str, Any]:
    return {
        "case": row.case,
        "status": row.status,
        "risk": row.risk,
        "needs_review": row.needs_review,
        "reasons": [] if row.risk is None else row.reasons,  # Why a scan failed is told with its file's name.
    } | {name: row.figures.get(column) for name, column in _FIGURES.items()}


def _identifying(row: Row) -> dict[str, Any]:
    return {
        "case": row.case,
        "scan": row.scan,
        "columns": ", ".join(f"{name}: {value}" for name, value in row.columns.items() if value),
        "reviewer": row.reviewer,
        "comment": row.comment,
    } | ({"reasons": row.reasons} if row.risk is None else {})
