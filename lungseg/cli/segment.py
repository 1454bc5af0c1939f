"""`lungseg segment`"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lungseg.cli.options import case_options, method_options, one_scan_options, reading_options
from lungseg.cli.progress import show_result, showing_progress
from lungseg.pipeline.options import Options

if TYPE_CHECKING:
    from lungseg.io.scan import Scan

_READ, _SEGMENTED = 0.15, 0.9


@click.command()
@click.argument("scan", type=click.Path(path_type=Path, readable=False))
@case_options
@method_options
@one_scan_options
@reading_options
def segment(scan: Path, series: str | None, hu_offset: float, orientation: str | None, **options: Any) -> None:
    """Segment the lungs of one scan into a case folder.

    SCAN is a NIfTI, NRRD or MetaImage file, a DICOM folder, one file of a DICOM series, or a zip of one.
    """
    Options(**{name: options[name] for name in ("method", "inputs", "refine", "seeds_mm", "keep_trachea")})
    from lungseg.io.read import read_scan

    make_case(lambda: read_scan(scan, series=series, hu_offset=hu_offset, orientation=orientation), **options)


def make_case(
    get_scan: "Callable[[], Scan]",
    output: Path,
    overwrite: bool,
    progress_style: str,
    model: Path | None = None,
    **options: Any,
) -> None:
    from lungseg.models.model import load_model
    from lungseg.review.case import check_destination, read_report

    with showing_progress(progress_style) as progress:
        check_destination(output, overwrite)
        if model is not None:
            options["model"] = load_model(model)
        progress(0, "Reading the scan")
        with ThreadPoolExecutor(1) as pool:  # Reading releases the GIL, so the engine loads meanwhile.
            engine = pool.submit(_load_engine)
            scan = get_scan()
        review = engine.result()(
            scan, progress=lambda fraction, step: progress(_READ + fraction * (_SEGMENTED - _READ), step), **options
        )
        progress(_SEGMENTED, "Saving the case")
        review.save(output, overwrite)
        progress(1, "Done")
    show_result(output, read_report(output), progress_style)


def _load_engine() -> Callable[..., Any]:
    from lungseg.models.model import shipped_model
    from lungseg.pipeline.segment import segment

    shipped_model()
    return segment
