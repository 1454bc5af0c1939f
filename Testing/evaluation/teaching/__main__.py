"""python -m Testing.evaluation.teaching --held-out FOLDER --withheld MODEL [--plot FILE]"""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from lungseg.models.model import Model
from Testing.evaluation.teaching import experiments, report

_EXISTING = click.Path(exists=True, path_type=Path)


def _start(path):
    """The model itself, or the first of a folder that leaves the most patients to test on."""
    models = map(Model.open, sorted(path.glob("*.lungseg")) if path.is_dir() else [path])
    return min(models, key=lambda model: len({*model.card["patients"]} & {*experiments.PATIENTS}))


@click.command()
@click.option(
    "--held-out", type=_EXISTING, help="The folder that `lungseg rebuild --held-out` wrote, or a model of it."
)
@click.option("--withheld", type=_EXISTING, help="The same, rebuilt without consolidation.")
@click.option("--plot", type=click.Path(path_type=Path), help="Where to draw the learning curve.")
def main(held_out, withheld, plot):
    """Print, as Markdown, what teaching achieves on simulated disease."""
    if not held_out and not withheld:
        raise click.UsageError("Give --held-out, --withheld or both. docs/training.md says how to make the models.")
    with threadpool_limits(1, "blas"):
        if held_out:
            click.echo(report.convention_text(experiments.convention(_start(held_out))) + "\n")
        if withheld:
            result = experiments.withheld(_start(withheld))
            click.echo(report.withheld_text(result))
            if plot:
                report.learning_curve(result).save(plot)


main()
