"""`lungseg train`"""

import tempfile
import textwrap
from pathlib import Path
from typing import Any

import click

from lungseg.cli.progress import showing_progress
from lungseg.errors import InputError

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=_PATH)
@click.option("-o", "--output", metavar="MODEL", type=_PATH, required=True, help="The file to write.")
@click.option("--overwrite", is_flag=True, help="Write even over a file that exists.")
@click.option(
    "--pair", "pairs", metavar="SCAN MASK", type=(_PATH, _PATH), multiple=True, help="A scan with its reference mask."
)
@click.option("--model", type=_PATH, help="The model to teach, in place of the shipped one.")
@click.option(
    "--against", metavar="MODEL", type=_PATH, help="The old model of the comparison. By default the one taught."
)
@click.option("--name", help="What results call the model. By default the file's name.")
@click.option(
    "--classifier",
    metavar="KIND",
    help="Fit fusion's classifier anew: knn (the paper's), forest, extra-trees, logistic.",
)
@click.option("--refit-shape", is_flag=True, help="Fit the shape model anew on the masks (1 right lung, 2 left).")
def train(
    sources: tuple[Path, ...],
    pairs: tuple[tuple[Path, Path], ...],
    output: Path,
    overwrite: bool,
    name: str | None,
    **options: Any,
) -> None:
    """Teach a model what reviewers decided, and compare it with the old one.

    SOURCE is a reviewed case, a training set, a folder with ct.nii.gz and lungs.nii.gz, or a folder of such folders.
    With none, your own training set is used.
    """
    from lungseg.learning import training
    from lungseg.learning.model_store import plot_beside
    from lungseg.learning.training_set import TrainingSet

    _check_output(output, overwrite)
    with showing_progress("text") as progress:
        given: list[Any] = [*sources, *pairs] or [TrainingSet().folder]
        result = training.train(given, name=name or output.stem, progress=progress, **options)
    result.save(output)
    for paragraph in result.text.split("\n\n"):
        click.echo(textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False) + "\n")
    click.echo(
        f"Saved {click.format_filename(output)}; {click.format_filename(plot_beside(output))} shows the comparison."
    )
    click.echo("To use the model, give it to `lungseg segment` or `lungseg batch` with --model.")


def _check_output(output: Path, overwrite: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder, and a model is a file. Give a name such as site.lungseg.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} exists. Choose another name, or ask for it with --overwrite.")
    try:
        tempfile.TemporaryFile(dir=next(filter(Path.exists, output.absolute().parents))).close()
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}). Choose another place.") from None
