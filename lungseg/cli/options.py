"""Options that several commands share. Their names in Python are the keywords of `lungseg.segment`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lungseg.pipeline.options import INPUTS, METHODS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(",") if name.strip())


def _points(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> tuple[tuple[float, ...], ...]:
    def point(text: str) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, text.split(",")))
        except ValueError:
            numbers = ()
        if len(numbers) != 3 or not all(map(math.isfinite, numbers)):
            raise click.BadParameter(f"{text!r} is not a point. Give three numbers, as in -80,12.5,-140.")
        return numbers

    return tuple(map(point, texts))


method_option = click.option("--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True)

method_options = _together(
    method_option,
    click.option("--model", type=click.Path(path_type=Path), help="A trained model in place of the shipped one."),
    click.option("--inputs", metavar="A,B,...", callback=_names, help=f"What fusion compares, of {', '.join(INPUTS)}."),
    click.option("--refine/--no-refine", default=None, help="PLS: force the refinement stages on or off."),
    click.option("--keep-trachea", is_flag=True, help="PLS: leave the trachea in the mask."),
)

reading_options = _together(
    click.option("--hu-offset", type=float, default=0, help="Added to the values to make them HU, such as -1024."),
    click.option("--orientation", metavar="CODE", help="Where columns, rows and slices really run to, such as RAS."),
)

one_scan_options = _together(
    click.option("--series", metavar="TEXT", help="Which DICOM series: its number, its UID or a pattern."),
    click.option(
        "--mask",
        "masks",
        type=click.Path(path_type=Path),
        multiple=True,
        help="Another tool's lung mask, as one more input to fusion. Can be repeated.",
    ),
    click.option(
        "--seed",
        "seeds_mm",
        metavar="X,Y,Z",
        multiple=True,
        callback=_points,
        help="PLS: one more seed in the lung, in LPS millimetres. Can be repeated.",
    ),
)

case_options = _together(
    click.option(
        "-o", "--output", metavar="CASE", type=click.Path(path_type=Path), required=True, help="The folder to write."
    ),
    click.option("--overwrite", is_flag=True, help="Write even over a reviewer's decisions or among other files."),
    click.option(
        "--progress",
        "progress_style",
        type=click.Choice(["text", "json", "none"]),
        default="text",
        show_default=True,
        help="json writes one object a line to standard output, for another program to follow.",
    ),
)
