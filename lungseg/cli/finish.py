"""`lungseg finish`"""

from pathlib import Path

import click

from lungseg.cli.progress import show_result


@click.command()
@click.argument("case", type=click.Path(path_type=Path))
@click.option("--scan", type=click.Path(path_type=Path), help="Where the case's scan is now, if it has moved.")
def finish(case: Path, scan: Path | None) -> None:
    """Write a case's masks and report again from its saved decisions."""
    from lungseg.review.case import read_report
    from lungseg.review.review import Review

    Review.open(case, scan, refresh=False).save(case)
    show_result(case, read_report(case))
