"""`lungseg batch` and `lungseg tabulate`"""

from pathlib import Path
from typing import Any

import click

from lungseg.cli.options import method_options, reading_options


@click.command()
@click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o", "--output", metavar="FOLDER", required=True, type=click.Path(path_type=Path), help="For all results."
)
@click.option("--jobs", type=click.IntRange(min=1), help="Scans at once. By default, what cores and memory allow.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--series",
    metavar="TEXT",
    help="In place of each study's best DICOM series: 'all', a number, or a pattern for the description or kernel.",
)
@method_options
@reading_options
def batch(paths: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Segment a whole study into cases, a table and a page.

    An INPUT is a scan, a folder of volumes, a DICOM tree, or a CSV list with a column named path, whose other columns
    are carried into the table. Run it again to resume: finished cases are kept unless their scan, the model or the
    options changed, and reviewed cases always are.
    """
    from lungseg.cli.batch_progress import Terminal, show_table
    from lungseg.cohort.batch import run_batch

    with Terminal() as terminal:
        result = run_batch(paths, output, watcher=terminal, **options)
    click.echo(f"This run: {result.segmented} segmented, {result.kept} kept, {result.failed} failed.")
    show_table(output, result.table)
    if result.failed:
        raise click.ClickException("Some scans failed; the table has the reasons. Another run tries them again.")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def tabulate(folder: Path) -> None:
    """Write a batch's table and page again, after reviews."""
    from lungseg.cli.batch_progress import show_table
    from lungseg.cohort import table
    from lungseg.cohort.folder import BatchFolder

    show_table(folder, table.tabulate(BatchFolder.open(folder), finish=True))
