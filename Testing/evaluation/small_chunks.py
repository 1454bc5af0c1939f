"""Check the size below which a rule decides a piece: python -m Testing.evaluation.small_chunks FOLDS."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from lungseg.fusion.chunks import find_difference
from lungseg.fusion.features import Opinions
from lungseg.fusion.method import fuse
from lungseg.fusion.region_growing import grow_lungs
from lungseg.learning.corpus import Case, patient_folders
from lungseg.learning.rebuild_steps import prepare
from lungseg.measure.tables import markdown_table
from lungseg.models.model import Model
from lungseg.simulation.chest import UNKNOWN
from lungseg.tissue.classify import TissueFeatures
from Testing.real_ct import CT

SIZES_ML = (0.047, 0.2, 0.5, 1, 2, 5)
CASE_NUMBERS = (1001, 1002)


@click.command()
@click.argument("folds", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folds):
    """Fuse two simulated cases of each patient at each size, with the model in FOLDS that lacks the patient."""
    models = [Model.open(path) for path in sorted(folds.glob("*.lungseg"))]
    results = []
    for folder in patient_folders(CT / "train"):
        model = next(model for model in models if folder.name not in model.card["patients"])
        cases = (prepare(Case(folder, number), model.part("shape")) for number in CASE_NUMBERS)
        results += [list(at_each_size(case, model)) for case in cases if case]
    rows = [
        [f"{ml:g}", f"{wrong:.1f}", f"{count:.0f}"]
        for ml, (wrong, count) in zip(SIZES_ML, np.mean(results, 0), strict=True)
    ]
    click.echo(f"Means of {len(results)} simulated cases.\n")
    click.echo(markdown_table(["Small below, ml", "Wrong volume, ml", "Chunks to review"], rows))


def at_each_size(case, model):
    thorax, shape, truth = case.thorax, case.shape, case.truth
    tissue = TissueFeatures(thorax, shape).classify(model.part("tissue"))
    inputs = {"region-growing": grow_lungs(thorax), "shape-model": shape.lungs > 0}
    for size_ml in SIZES_ML:
        with patch("lungseg.fusion.method.find_difference", partial(find_difference, small_ml=size_ml)):
            draft = fuse(inputs, Opinions(inputs["region-growing"]), thorax, shape, tissue, model)
        wrong = (draft.lung() != ((truth == 1) | (truth == 2))) & (truth != UNKNOWN)
        yield wrong.sum() * thorax.lattice.cell_ml, sum(not verdict.is_group for verdict in draft.verdicts)


if __name__ == "__main__":
    main()
