"""The comparison in plain words."""

from lungseg.learning.comparison import Comparison, overall
from lungseg.learning.wording import counted, millilitres

FEW_PATIENTS = 5


def comparison_text(comparisons: list[Comparison], old_name: str) -> list[str]:
    """Paragraphs, the verdict first."""
    if not comparisons:
        return []
    tested = any(comparison.wrong_ml is not None for comparison in comparisons)
    old = f"the old one ({old_name})"
    verdict = {
        True: f"The new model is better than {old} on your examples.",
        False: f"The new model is worse than {old} on your examples. Keep the old one, and look for wrong decisions.",
        None: f"The new model is about as good as {old} on your examples."
        if tested
        else f"It cannot be told yet whether the new model is better than {old}: that takes at least two patients.",
    }[overall(comparisons)]
    how = (
        "Each patient was tested with a model that had not been taught with that patient. Only what someone decided "
        "or outlined was counted. Scans that are not DICOM count as different patients unless they were added to the "
        "training set under one patient's name."
    )
    return [verdict, *map(_paragraph, comparisons), *[how] * tested]


def _paragraph(comparison: Comparison) -> str:
    sentences = [
        f"{comparison.title} was given {counted(comparison.decisions, 'decision')} on "
        f"{counted(comparison.scans, 'scan')} of {counted(comparison.patients, 'patient')}."
    ]
    if comparison.wrong_ml is not None:
        old_ml, new_ml = comparison.wrong_ml.T
        old, new = comparison.wrong_decisions
        sentences += [
            f"The old model decides {millilitres(old_ml.sum())} wrongly and the new one {millilitres(new_ml.sum())}.",
            f"The old model gets {counted(old, 'decision')} wrong and the new one {new}.",
            f"The new one is better for {counted(int((new_ml < old_ml).sum()), 'patient')} and worse for "
            f"{int((new_ml > old_ml).sum())}.",
        ]
        if comparison.patients < FEW_PATIENTS:
            sentences.append("With so few patients, these figures are rough.")
    if alone := comparison.standing_alone:
        sentences.append(
            f"Set aside: {counted(alone, 'correction')} with no other like it, which could be a wrong click. "
            "A correction is followed once a similar region has been corrected the same way."
        )
    sentences.append(f"Of the examples that LungSeg ships, {comparison.changed_share:.1%} are now decided otherwise.")
    return " ".join(sentences)
