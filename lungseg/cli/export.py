"""`lungseg export`."""

from pathlib import Path

import click


@click.command()
@click.argument("case", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="FILE", help="The file to write."
)
@click.option("--scan", type=click.Path(path_type=Path), help="For .dcm: the DICOM series, if the case has lost it.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def export(case: Path, output: Path, scan: Path | None, overwrite: bool) -> None:
    """Write a case as DICOM SEG, .seg.nrrd, .nii.gz or .stl.

    FILE's suffix chooses the format. The result follows the saved decisions. A DICOM SEG (.dcm) names the patient and
    study, as its source series does.
    """
    from lungseg.cohort.export import export as export_review
    from lungseg.review.review import Review

    review = Review.open(case, scan, refresh=False)
    export_review(review, output, overwrite)
    click.echo(f"Wrote {output}")
