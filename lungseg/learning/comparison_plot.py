"""The comparison as a picture: for each patient, a bar for the old model and one for the new."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lungseg.learning.comparison import Comparison
from lungseg.learning.wording import millilitres

WIDTH = 720
MOST_BARS = 8
OLD, NEW, INK = "#9a9a9a", "#0072b2", "#202020"
_LEFT, _RIGHT, _BAR, _ROW, _HEAD = 130, 90, 15, 42, 62


def comparison_plot(comparisons: list[Comparison]) -> Image.Image:
    panels = [_panel(each.title, each.wrong_ml) for each in comparisons if each.wrong_ml is not None]
    picture = Image.new("RGB", (WIDTH, sum(panel.height for panel in panels) or _HEAD), "white")
    if not panels:
        write(ImageDraw.Draw(picture), (16, _HEAD / 2), "Old against new needs the examples of at least two patients.")
    for number, panel in enumerate(panels):
        picture.paste(panel, (0, sum(above.height for above in panels[:number])))
    return picture


def write(pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, anchor: str = "lm", size: int = 14) -> None:
    pen.text(at, text, INK, ImageFont.load_default(size), anchor)


def _panel(title: str, wrong_ml: np.ndarray) -> Image.Image:
    wrong_ml = wrong_ml[np.argsort(-wrong_ml.max(1), kind="stable")]
    bars = {f"Patient {number}": pair for number, pair in enumerate(wrong_ml[:MOST_BARS], start=1)}
    if len(rest := wrong_ml[MOST_BARS:]):
        bars[f"Mean of {len(rest)} more"] = rest.mean(0)
    panel = Image.new("RGB", (WIDTH, _HEAD + _ROW * len(bars) + 8), "white")
    pen = ImageDraw.Draw(panel)
    write(pen, (16, 18), f"{title}: wrongly decided volume (shorter is better)", size=16)
    for left, colour, name in ((_LEFT, OLD, "Old model"), (_LEFT + 130, NEW, "New model")):
        pen.rectangle((left, 37, left + 14, 51), colour)
        write(pen, (left + 20, 44), name)
    pixels_per_ml = (WIDTH - _LEFT - _RIGHT) / max(wrong_ml.max(), 1)
    for row, (name, pair) in enumerate(bars.items()):
        top = _HEAD + row * _ROW
        write(pen, (_LEFT - 8, top + _BAR), name, "rm")
        for y, colour, volume_ml in zip((top, top + _BAR + 1), (OLD, NEW), pair, strict=True):
            end = _LEFT + volume_ml * pixels_per_ml
            pen.rectangle((_LEFT, y, end, y + _BAR - 1), colour)
            write(pen, (end + 6, y + _BAR / 2), millilitres(volume_ml), size=13)
    return panel
