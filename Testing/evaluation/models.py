"""Which model may score which patient."""

from pathlib import Path

from lungseg.models.model import Model


def fair_models(cases, main, held_out):
    """For each case's name, the path of a model that was not fitted on its patient; absent if there is none."""
    folds = sorted(held_out.glob("*.lungseg")) if held_out else []
    fitted_on = {path: Model.open(path).card.get("patients") for path in (main, *folds)}
    chosen = {}
    for case in cases:
        part, patient = Path(case.patient).parts
        if part == "train":
            # A card that names no patients proves nothing.
            fair = [path for path in folds if fitted_on[path] and patient not in fitted_on[path]]
        else:
            fair = [] if patient in (fitted_on[main] or ()) else [main]
        if fair:
            chosen[case.name] = fair[0]
    return chosen
