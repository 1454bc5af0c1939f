"""Can the shape model express lungs that it was not fitted to?

    python -m Testing.evaluation.unseen_shapes [FOLDER] [--model MODEL]

The model is fitted to each mask itself, so this measures what it can express and not what matching finds in a scan.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.spatial import KDTree

from lungseg.learning.shape_correspondence import Template
from lungseg.learning.shape_screening import flaw_of
from lungseg.learning.shape_surfaces import lung_surfaces
from lungseg.models.model import load_model
from lungseg.shape.deformation import alone
from lungseg.shape.distribution import lung_models
from lungseg.shape.mesh import face_areas, vertex_normals
from lungseg.threads import thread_map
from Testing.real_ct import CT

FITS = "Mean shape, moved and scaled", "With its modes and an affine map", "With smooth bumps too, as in matching"
AFFINE_FIELDS = 4
SLIDING_WEIGHT = 0.02
POINTS_PER_MM2 = 1.0
PROBES = 2000


class Cloud:
    """Random points on a mesh. Distances to them exceed those to the mesh, by 0.5 mm on average for a perfect fit."""

    def __init__(self, vertices_mm, faces):
        rng = np.random.default_rng(0)
        areas = np.linalg.norm(face_areas(vertices_mm, faces), axis=1)
        chosen = rng.choice(len(faces), int(areas.sum() * POINTS_PER_MM2), p=areas / areas.sum())
        points = np.einsum("pc,pca->pa", rng.dirichlet([1, 1, 1], len(chosen)), vertices_mm[faces[chosen]])
        self.tree = KDTree(points, balanced_tree=False)

    def mean_distance_mm(self, other):
        there, back = (to.tree.query(of.tree.data[:PROBES])[0] for of, to in ((self, other), (other, self)))
        return (there.mean() + back.mean()) / 2


def fitted(deformation, targets_mm, normals):
    """The least squares along the normals. A little weight along the axes keeps vertices from sliding far."""
    matrix, vector = np.eye(deformation.size), np.zeros(deformation.size)
    for directions, weight in ((normals, 1.0), *((axis, SLIDING_WEIGHT) for axis in np.eye(3))):
        equations = deformation.normal_equations(
            targets_mm, np.broadcast_to(directions, normals.shape), np.full(len(normals), weight)
        )
        matrix, vector = matrix + equations[0], vector + equations[1]
    return deformation.vertices_mm(np.linalg.solve(matrix, vector))


def errors_mm(model, surface):
    """The mean surface distance after each of FITS."""
    targets_mm = Template(model.mean_mm, model.faces).laid_on(surface)
    normals, scales = vertex_normals(targets_mm, model.faces), targets_mm.std(0) / model.mean_mm.std(0)
    placed_mm = (model.mean_mm - model.mean_mm.mean(0)) * scales + targets_mm.mean(0)
    with_bumps = alone(model, placed_mm, scales)
    plain = replace(with_bumps, fields_mm=with_bumps.fields_mm[:, :AFFINE_FIELDS])
    shapes_mm = placed_mm, fitted(plain, targets_mm, normals), fitted(with_bumps, targets_mm, normals)
    truth = Cloud(surface.vertices_mm, surface.faces)
    return [truth.mean_distance_mm(Cloud(vertices_mm, model.faces)) for vertices_mm in shapes_mm]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=CT / "check/shapes")
@click.option("--model", help="A model file; by default the shipped one.")
def main(folder, model):
    models = lung_models(load_model(model).part("shape"))

    def score(path):
        lungs = lung_surfaces(path)
        if flaw := flaw_of(lungs):
            click.echo(f"Not scored: {path.name} {flaw}.")
            return []
        return [errors_mm(*pair) for pair in zip(models.values(), lungs, strict=True)]

    errors = np.array([lung for chest in thread_map(score, sorted(folder.glob("*.nii*"))) for lung in chest])
    if not len(errors):
        raise click.ClickException(f"{folder} holds no NIfTI mask of two whole lungs.")
    click.echo(f"\n| Mean surface distance over {len(errors)} lungs, mm | Mean | Worst lung |\n| --- | --- | --- |")
    for name, column in zip(FITS, errors.T, strict=True):
        click.echo(f"| {name} | {column.mean():.2f} | {column.max():.2f} |")


if __name__ == "__main__":
    main()
