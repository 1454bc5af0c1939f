"""Compare fusion's classifiers, cross-validated by patient: python -m Testing.evaluation.classifiers."""

from pathlib import Path

import click
import numpy as np
from sklearn.model_selection import GroupKFold

from lungseg.fusion.classifier import classify_pieces
from lungseg.fusion.features import CONTEXT
from lungseg.learning.chunk_fitting import fit_chunk_part, select, volumes_ml
from lungseg.measure.tables import markdown_table
from lungseg.models.model import load_model
from lungseg.storage import unnest
from lungseg.tissue.classify import LUNG

CANDIDATES = {
    **{f"kNN, the paper's features, k = {k}": ("knn", k, True) for k in (1, 3, 7, 15, 31)},
    **{f"kNN with context, k = {k}": ("knn", k, False) for k in (3, 15)},
    "Logistic regression": ("logistic",),
    "Random forest": ("forest",),
    "Extra trees": ("extra-trees",),
}


@click.command()
@click.option("--model", type=click.Path(exists=True, path_type=Path), help="Whose examples. Default: the shipped one.")
def main(model):
    """Score each classifier on the pieces that a model was fitted to, always without the piece's patient."""
    examples = unnest("examples", load_model(model).part("chunks"))
    network = 1 / (1 + np.exp(-examples["context"][:, CONTEXT.index("lung_logit")]))
    rows = [["The tissue network alone", *figures(network, examples)]]
    for name, settings in CANDIDATES.items():
        lung = np.zeros(len(network))
        for fitted, held in GroupKFold(3).split(lung, groups=examples["patient"]):
            part = fit_chunk_part(select(examples, fitted), *settings)
            lung[held] = classify_pieces(select(examples, held), part)[:, LUNG]
        rows.append([name, *figures(lung, examples)])
    click.echo(f"{len(network)} pieces of {len(set(examples['patient']))} patients, with simulated disease.\n")
    click.echo(markdown_table(["Classifier", "Pieces wrong", "Volume wrong", "Brier score"], rows))


def figures(lung, examples):
    share = examples["shares"][:, LUNG]
    wrong = np.average(np.abs((lung > 0.5) - share), weights=volumes_ml(examples))
    return f"{np.mean((lung > 0.5) != (share > 0.5)):.1%}", f"{wrong:.1%}", f"{np.mean((lung - share) ** 2):.3f}"


if __name__ == "__main__":
    main()
