"""`lungseg demo`"""

from typing import Any

import click

from lungseg.cli.options import case_options, method_option
from lungseg.cli.segment import make_case


@click.command()
@case_options
@method_option
def demo(**options: Any) -> None:
    """Segment a built-in synthetic chest; no data is needed.

    The chest has a mass, a consolidation and an effusion. It is saved in the case as scan.nii.gz.
    """
    from lungseg.io.read import read_scan
    from lungseg.simulation.phantom import synthetic_chest

    make_case(lambda: read_scan(synthetic_chest().image), **options)
