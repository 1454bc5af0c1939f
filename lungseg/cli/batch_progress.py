"""Showing how far a batch has come, and what came of it."""

import sys
from pathlib import Path
from typing import Self

import click
from tqdm import tqdm

from lungseg.cohort.batch import Watcher
from lungseg.cohort.folder import BatchFolder, Entry
from lungseg.cohort.table import Summary
from lungseg.cohort.verdicts import Status
from lungseg.measure.tables import printable

_FORMAT = "{n_fmt} of {total_fmt} scans, {elapsed} gone, {remaining} left"


class Terminal(Watcher):
    """A bar in a terminal; in a log, a line for each scan."""

    def __init__(self) -> None:
        self._bar = tqdm(desc="Looking for scans", unit=" files", delay=1, leave=False, disable=None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def saw_file(self) -> None:
        self._bar.update()

    def planned(self, scans: int, to_do: int, workers: str) -> None:
        self._bar.close()
        click.echo(f"Scans: {scans}. To do: {to_do}{f' ({workers})' if to_do else ''}.", err=True)
        if to_do and sys.stderr.isatty():
            self._bar = tqdm(total=to_do, bar_format="{percentage:3.0f}% |{bar}| " + _FORMAT, smoothing=0)
        elif to_do:
            self._bar = _Log(total=to_do, bar_format=_FORMAT, smoothing=0, mininterval=0, miniters=1)

    def failed(self, entry: Entry, reason: str) -> None:
        message = (
            f"{entry.case} failed: {reason}"
            if entry.path in reason
            else f"{entry.case} ({entry.name}) failed: {reason}"
        )
        if sys.stderr.isatty():
            self._bar.clear()
        click.echo(printable(message), err=True)

    def advanced(self) -> None:
        self._bar.update()


class _Log(tqdm):
    """Whole lines in place of a bar that is drawn over."""

    _shown = 0

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self.n > self._shown:
            self._shown = self.n
            click.echo(str(self), err=True)
        return False


def show_table(output: Path, summary: Summary) -> None:
    counts = ", ".join(f"{summary.counts[status]} {status}" for status in Status if summary.counts[status])
    folder = BatchFolder(output)
    click.echo(f"In the table: {counts}. Needing review: {summary.flagged}.")
    click.echo(click.format_filename(f"Table: {output / folder.table.name}\nPage:  {output / folder.page.name}"))
    if summary.warning:
        raise click.ClickException(summary.warning)
