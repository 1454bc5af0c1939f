"""`lungseg rebuild`"""

import os
from pathlib import Path

import click

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--held-out", type=_FOLDER, help="Also write three models here, each without a third of the patients.")
@click.option("--cases", type=click.IntRange(3), default=48, show_default=True, help="Cases made of each patient.")
@click.option("--without", metavar="DISEASE", multiple=True, help="Do not simulate this kind of disease.")
@click.option(
    "--jobs", type=click.IntRange(1), default=min(os.cpu_count() or 1, 4), help="Processes. Default: 4 at most."
)
@click.option("--cache", type=_FOLDER, help="Keep each case here (75 MB) to resume. Empty it after a change of code.")
def rebuild(
    data: Path, output: Path, held_out: Path | None, cases: int, without: tuple[str, ...], jobs: int, cache: Path | None
) -> None:
    """Fit a whole model from nothing, as the shipped one was. To teach it your own cases, use `train`.

    DATA holds a folder for each patient and a folder of lung masks named shapes: see docs/model-card.md.
    """
    from lungseg.learning import rebuild as rebuilding

    recipe = rebuilding.Recipe(cases, without)
    for folder in filter(None, (output.parent, held_out)):
        folder.mkdir(parents=True, exist_ok=True)
    model, *others = rebuilding.rebuild(data, recipe, held_out is not None, jobs, cache)
    model.save(output)
    for number, other in enumerate(others, start=1):
        other.save(Path(held_out or "", f"held-out-{number}.lungseg"))
    click.echo(f"Saved {output}, fitted on {len(model.card['patients'])} patients ({model.fingerprint}).")
