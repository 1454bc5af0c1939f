"""`train`: from reviewed cases, training sets and reference masks to a new model and its report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lungseg.errors import InputError
from lungseg.fusion.classifier import CLASSIFIERS
from lungseg.learning.comparison import Comparison, compare, overall
from lungseg.learning.comparison_plot import comparison_plot
from lungseg.learning.comparison_text import comparison_text
from lungseg.learning.example_cache import ExampleCache
from lungseg.learning.gathering import Lesson, gather
from lungseg.learning.model_store import plot_beside
from lungseg.learning.shape_refitting import refit_shape_part
from lungseg.learning.sources import Source, Sources
from lungseg.learning.teachable import FUSION_PIECES, TEACHABLE
from lungseg.learning.teaching import Teacher, digest_of
from lungseg.learning.training_set import TrainingSet
from lungseg.learning.wording import counted
from lungseg.models.correction import without_teaching
from lungseg.models.model import Model, load_model
from lungseg.pipeline.analysis import Progress, no_progress
from lungseg.review.review import Review
from lungseg.storage import replacing
from lungseg.version import __version__


@dataclass(frozen=True)
class Training:
    model: Model
    comparisons: list[Comparison]
    refused: list[str]
    """Names each file that could not be used. `text` does too, but the model's own copy of the report does not."""
    text: str

    @property
    def is_better(self) -> bool | None:
        """None if there is no clear difference, or too few patients to tell."""
        return overall(self.comparisons)

    def save(self, path: str | Path) -> None:
        """The model, and its plot beside it with .png added to the name."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(plot_beside(Path(path))) as draft:
            comparison_plot(self.comparisons).save(draft)
        self.model.save(path)


def train(
    sources: str | Path | TrainingSet | Review | Iterable[Source],
    *,
    model: Model | str | Path | None = None,
    against: Model | str | Path | None = None,
    name: str | None = None,
    classifier: str | None = None,
    refit_shape: bool = False,
    progress: Progress | None = None,
) -> Training:
    """Teach `model`, by default the shipped one, the examples of `sources`, in place of any it was taught before.

    A source is a case, a training set, a folder of cases or of scans with masks, or a tuple of a scan and its mask.
    The result is compared with `against`, by default `model`.
    """
    if classifier not in (None, *CLASSIFIERS):
        raise InputError(f"There is no classifier {classifier!r}. Choose from {', '.join(CLASSIFIERS)}.")
    progress = progress or no_progress
    is_one = isinstance(sources, str | Path | TrainingSet | Review)
    found = Sources.sort([sources] if is_one else sources, with_masks=refit_shape)  # type: ignore[arg-type, list-item]
    start = load_model(model)
    old, remarks = _comparable(start if against is None else load_model(against), start)
    refused: list[str] = []
    with threadpool_limits(1, "blas"):
        if refit_shape:
            progress(0, "Fitting the shape model")
            shape, remark, refused = refit_shape_part([*(each.lungs for each in found.references), *found.masks], old)
            start, remarks = start.with_part("shape", shape), [*remarks, remark]
        gathered = gather(found, ExampleCache(start), lambda done, step: progress(0.7 * done, step))
        refused += gathered.refused
        if not gathered.lessons and not refit_shape:
            raise InputError(" ".join(["There is no example to train on.", *gathered.notes, *refused]))
        progress(0.7, "Teaching and testing")
        new, comparisons, forgotten = _taught(start, old, gathered.lessons, classifier)

    paragraphs = [*comparison_text(comparisons, old.name), *remarks, *forgotten]
    now = datetime.now(UTC)
    card = start.card | {
        "name": name or f"trained {now.astimezone():%Y-%m-%d %H:%M}",
        "trained_at": now.isoformat(timespec="milliseconds"),
        "version": __version__,
        "lessons": [digest_of(lesson) for lesson in gathered.lessons],
        "is_better": overall(comparisons),
        # A path can name a patient, and a model is passed around.
        "report": "\n\n".join([*paragraphs, *[f"Not used: {counted(len(refused), 'source')}."] * bool(refused)]),
    }
    text = "\n\n".join([*paragraphs, *gathered.notes, *(f"Not used: {message}" for message in refused)])
    progress(1, "Done")
    return Training(replace(new, card=card), comparisons, refused, text)


def _comparable(old: Model, start: Model) -> tuple[Model, list[str]]:
    """A model that an upgrade has left behind must not stand in the way of its successor."""
    try:
        for teachable in TEACHABLE.values():
            teachable.classify(teachable.shipped_rows(old)[:1], old.part(teachable.part))
    except InputError:
        if old is start:
            raise
        return start, [f"{old.name} does not fit this LungSeg, so the comparison is with {start.name}."]
    return old, []


def _taught(
    start: Model, old: Model, lessons: list[Lesson], classifier: str | None
) -> tuple[Model, list[Comparison], list[str]]:
    new, comparisons, remarks = start, [], []
    for teachable in TEACHABLE.values():
        old_part, kind = old.part(teachable.part), classifier if teachable is FUSION_PIECES else None
        part = without_teaching(start.part(teachable.part))
        if own := [lesson for lesson in lessons if lesson.examples.method == teachable.method]:
            teacher = Teacher(teachable, start, own)
            taught = teacher.fit(np.ones(len(teacher.rows), bool), kind)
            comparisons.append(compare(teacher, old_part, old.card.get("lessons", ()), taught, kind))
            part = taught.part
        elif kind:
            raise InputError(f"The classifier {kind} is fusion's, and the sources hold no example for fusion.")
        elif len(without_teaching(old_part)) < len(old_part):
            remarks.append(f"There is no example for {teachable.title}: what the old model was taught for it is gone.")
        new = new.with_part(teachable.part, part)
    return new, comparisons, remarks
