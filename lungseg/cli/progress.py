"""Showing how far one scan has come, and what came of it."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from lungseg.errors import InputError

Progress = Callable[[float, str], None]
_BAR_WIDTH = 24


@contextmanager
def showing_progress(style: str) -> Iterator[Progress]:
    """As a bar in a terminal, a line for each step in a log, or JSON lines."""
    is_bar = style == "text" and sys.stderr.isatty()
    shown = ""

    def show(fraction: float, step: str) -> None:
        nonlocal shown
        if style == "json":
            _emit({"event": "progress", "fraction": round(fraction, 3), "step": step})
        elif is_bar:
            line = f"[{'#' * round(fraction * _BAR_WIDTH):<{_BAR_WIDTH}}] {fraction:4.0%} {step}"
            click.echo("\r" + line.ljust(len(shown)), nl=False, err=True)
            shown = line
        elif style == "text" and step != shown:
            click.echo(f"{fraction:4.0%} {step}", err=True)
            shown = step

    try:
        yield show
    except InputError as error:
        if style == "json":
            _emit({"event": "refused", "message": str(error)})
        raise
    finally:
        if is_bar:
            click.echo("\r" + " " * len(shown) + "\r", nl=False, err=True)


def show_result(folder: Path, report: dict[str, Any], style: str = "text") -> None:
    if style == "json":
        _emit(
            {"event": "done", "case": str(folder), **{key: report[key] for key in ("needs_review", "risk", "reasons")}}
        )
        return
    for side in ("right", "left"):
        lung = report["measurements"][side]
        partial = " (partial)" if lung["partial"] else ""
        density = "" if lung["mean_hu"] is None else f", mean {lung['mean_hu']:.0f} HU"
        effusion = f"; effusion {lung['effusion_ml']:.0f} ml" if lung["effusion_ml"] >= 1 else ""
        click.echo(f"{side.capitalize() + ' lung:':<11} {lung['volume_ml']:5.0f} ml{partial}{density}{effusion}")
    for warning in report["warnings"]:
        click.echo(f"Warning: {warning}")
    click.echo(
        f"{'Needs review' if report['needs_review'] else 'No reason for review found'} (risk {report['risk']:.2f})"
    )
    for reason in report["reasons"]:
        click.echo(f"  - {reason}")
    click.echo(f"Saved in {click.format_filename(folder)}; overview.png shows the result.")


def _emit(event: dict[str, Any]) -> None:
    click.echo(json.dumps(event))
