"""The results as Markdown, and the learning curve as a picture."""

import numpy as np
from PIL import Image, ImageDraw

from lungseg.learning.comparison_plot import INK, NEW, write
from Testing.evaluation.teaching.experiments import CURVE, METHODS

TITLES = {"fusion": "Fusion", "pls": "PLS"}
_COLOURS = {"fusion": NEW, "pls": "#d55e00"}
_LEFT, _TOP, _RIGHT, _BOTTOM = 70, 50, 620, 330


def _table(head, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))


def _who(result):
    teachers, tested = (", ".join(patients) for patients in result.patients)
    decisions = " and ".join(f"{result.decisions[method]} ({TITLES[method]})" for method in METHODS)
    return f"Taught on {teachers} with {decisions} decisions. Tested on {tested}."


def convention_text(result):
    rows = [
        (
            TITLES[method],
            *(f"{np.average(shares, weights=result.lesion_ml):.0%}" for shares in result.lesion_in_lung[method]),
            f"{(result.lesion_in_lung[method][1] < 0.5).sum()} of {len(result.lesion_ml)}",
            *(f"{min(result.dice[method, kind]):.4f}" for kind in ("healthy", "ground glass")),
        )
        for method in METHODS
    ]
    head = (
        *("Method", "Lesion volume in the lung, before", "After", "Scans with most of it left out"),
        *("Least Dice with the old result: as scanned", "With ground glass"),
    )
    return f"### Solid lesions are left out: six scans of two patients\n\n{_who(result)}\n\n{_table(head, rows)}"


def withheld_text(result):
    rows = []
    for method in METHODS:
        for name, ml in zip(("wrongly decided", "all wrong voxels"), result.curve[method].mean(1).T, strict=True):
            rows.append((f"{TITLES[method]}, {name}", *(f"{each:.0f}" for each in ml), f"{ml[-1] / ml[0]:.0%}"))
    curve = _table(("Mean ml per scan, after so many reviewed scans", *CURVE, "Left"), rows)
    rows = [
        (TITLES[method], f"{click_ml:.0f}", f"{result.curve[method][-1, :, 0].mean():.0f}", f"{ml:.0f}", f"{dice:.4f}")
        for method in METHODS
        for click_ml, ml, dice in result.slips[method]
    ]
    head = ("Method", "Lung rejected by mistake, ml", "Wrongly decided ml, without", "With", "Least Dice of the two")
    return (
        f"### Consolidation, withheld from the starting model\n\n{_who(result)}\n\n{curve}\n\n"
        f"### One wrong click among those ten reviews\n\n{_table(head, rows)}"
    )


def learning_curve(result):
    picture = Image.new("RGB", (720, 390), "white")
    pen = ImageDraw.Draw(picture)
    curves = {method: result.curve[method][:, :, 0].mean(1) for method in METHODS}
    step_ml = 10 * np.ceil(max(map(max, curves.values())) / 40)

    def at(scans, ml):
        return _LEFT + (_RIGHT - _LEFT) * scans / CURVE[-1], _BOTTOM - (_BOTTOM - _TOP) * ml / (4 * step_ml)

    write(pen, (16, 20), "Wrongly decided volume on other patients, ml per scan (simulated consolidation)", size=16)
    for ml in step_ml * np.arange(5):
        pen.line((at(0, ml), at(CURVE[-1], ml)), "#dddddd" if ml else INK)
        write(pen, (_LEFT - 10, at(0, ml)[1]), f"{ml:.0f}", "rm")
    for scans in CURVE:
        write(pen, (at(scans, 0)[0], _BOTTOM + 16), str(scans), "mm")
    write(pen, ((_LEFT + _RIGHT) / 2, _BOTTOM + 40), "Reviewed scans", "mm")
    for row, (method, curve) in enumerate(curves.items()):
        points, key_y = list(map(at, CURVE, curve)), _TOP + 24 * row
        pen.line(points, _COLOURS[method], 3)
        for x, y in (*points, (_RIGHT + 22, key_y)):
            pen.ellipse((x - 4, y - 4, x + 4, y + 4), _COLOURS[method])
        write(pen, (_RIGHT + 32, key_y), TITLES[method])
    return picture
