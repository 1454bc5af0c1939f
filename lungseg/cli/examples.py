"""`lungseg examples`"""

from pathlib import Path

import click

from lungseg.errors import InputError

_PATH = click.Path(path_type=Path)
_set_option = click.option("--set", "folder", metavar="FOLDER", type=_PATH, help="A training set other than your own.")


@click.group()
def examples() -> None:
    """Add to a training set, list it, or withdraw from it."""


@examples.command()
@click.argument("cases", metavar="CASE...", nargs=-1, required=True, type=_PATH)
@_set_option
@click.option("--patient", metavar="TEXT", help="The same for all scans of one patient. Only a salted key is stored.")
def add(cases: tuple[Path, ...], folder: Path | None, patient: str | None) -> None:
    """Store what people decided in cases, or in folders of cases."""
    from lungseg.learning.places import cases_under
    from lungseg.learning.training_set import NothingDecided, TrainingSet

    training_set, added, refused = TrainingSet(folder), 0, 0
    for case in (case for path in cases for case in cases_under(path) or [path]):
        try:
            click.echo(f"{click.format_filename(case)}: {training_set.add(case, patient).text}")
            added += 1
        except InputError as error:
            click.echo(f"{click.format_filename(case)}: {error}", err=True)
            refused += not isinstance(error, NothingDecided)
    if not added:
        raise InputError("Nothing was added.")
    if refused:
        raise click.ClickException(f"{added} added, and {refused} refused.")


@examples.command("list")
@_set_option
@click.option("--cases", metavar="FOLDER", type=_PATH, multiple=True, help="Look here for the case of each entry.")
def list_entries(folder: Path | None, cases: tuple[Path, ...]) -> None:
    """One line for each scan, reviewer and method, with the number of decisions of each kind."""
    from lungseg.learning.training_set import TrainingSet, is_training_set

    training_set = TrainingSet(folder)
    if folder and not is_training_set(training_set.folder):
        raise InputError(f"{folder} is not a training set. `lungseg examples add CASE --set FOLDER` makes one.")
    listing, found = training_set.list(), {}
    if listing.entries:  # Before the first there is no set, and no salt to make keys with.
        found = training_set.find_cases(cases)
    click.echo(f"Training set: {click.format_filename(training_set.folder)}")
    click.echo(f"{'id':<17}{'patient':<9}{'added':<11}{'method':<7}lung effusion neither reviewer")
    for entry in listing.entries:
        line = (
            f"{entry.id:<16} {entry.patient[:8]:<9}{entry.added_at[:10]:<11}{entry.method:<7}"
            f"{entry.lung:>4}{entry.effusion:>9}{entry.neither:>8} {entry.reviewer}  {found.get(entry.scan, '')}"
        )
        click.echo("".join(char if char.isprintable() else "?" for char in line.rstrip()))
    for message in listing.refused:
        click.echo(f"Not usable: {message}", err=True)


@examples.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_set_option
def withdraw(ids: tuple[str, ...], folder: Path | None) -> None:
    """Delete entries. Train again to get a model without them."""
    from lungseg.learning.training_set import TrainingSet

    TrainingSet(folder).withdraw(*ids)
    click.echo("Withdrawn. Models that were trained before still know these examples; train again.")
