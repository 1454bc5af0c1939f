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
from lungseg.learning.gathering import gather
from lungseg.learning.model_store import plot_beside
from lungseg.learning.shape_refitting import refit_shape_part
from lungseg.learning.sources import Source, Sources
from lungseg.learning.teachable import FUSION_PIECES, TEACHABLE
from lungseg.learning.teaching import Teacher, digest_of
from lungseg.learning.wording import counted
from lungseg.models.correction import without_teaching
from lungseg.models.model import Model, load_model
from lungseg.pipeline.analysis import Progress, no_progress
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
    sources: Source | Iterable[Source],
    *,
    model: Model | str | Path | None = None,
    name: str | None = None,
    classifier: str | None = None,
    refit_shape: bool = False,
    progress: Progress | None = None,
) -> Training:
    """Teach `model`, by default the shipped one, the examples of `sources`, in place of any it was taught before.

    A source is a case, a training set, a folder of cases or of scans with masks, or a tuple of a scan and its mask.
    """
    if classifier not in (None, *CLASSIFIERS):
        raise InputError(f"There is no classifier {classifier!r}. Choose from {', '.join(CLASSIFIERS)}.")
    progress = progress or no_progress
    is_many = isinstance(sources, Iterable) and not isinstance(sources, str | tuple)
    found = Sources.sort(sources if is_many else [sources], with_masks=refit_shape)  # type: ignore[arg-type, list-item]
    old = new = load_model(model)
    remarks, refused = [], []
    with threadpool_limits(1, "blas"):
        if refit_shape:
            progress(0, "Fitting the shape model")
            shape, remark, refused = refit_shape_part([*(each.lungs for each in found.references), *found.masks], old)
            new, remarks = new.with_part("shape", shape), [remark]
        gathered = gather(found, ExampleCache(new), lambda done, step: progress(0.7 * done, step))
        refused += gathered.refused
        if not gathered.lessons and not refit_shape:
            raise InputError(" ".join(["There is no example to train on.", *gathered.notes, *refused]))

        comparisons = []
        for number, teachable in enumerate(TEACHABLE.values()):
            progress(0.7 + 0.15 * number, f"Teaching and testing {teachable.title}")
            old_part, kind = old.part(teachable.part), classifier if teachable is FUSION_PIECES else None
            part = without_teaching(old_part)
            if lessons := [lesson for lesson in gathered.lessons if lesson.examples.method == teachable.method]:
                teacher = Teacher(teachable, old, lessons)
                taught = teacher.fit(np.ones(len(teacher.rows), bool), kind)
                comparisons.append(compare(teacher, old_part, old.card.get("lessons", ()), taught, kind))
                part = taught.part
            elif kind:
                raise InputError(f"The classifier {kind} is fusion's, and the sources hold no example for fusion.")
            elif len(part) < len(old_part):
                remarks.append(f"There is no example for {teachable.title}, so it forgets what it was taught before.")
            new = new.with_part(teachable.part, part)

    paragraphs = [*comparison_text(comparisons, old.name), *remarks]
    now = datetime.now(UTC)
    card = old.card | {
        "name": name or f"trained {now.astimezone():%Y-%m-%d %H:%M}",
        "trained_at": now.isoformat(timespec="milliseconds"),
        "version": __version__,
        "trained_from": {"name": old.name, "fingerprint": old.fingerprint},
        "lessons": [digest_of(lesson) for lesson in gathered.lessons],
        "is_better": overall(comparisons),
        # A path can name a patient, and a model is passed around.
        "report": "\n\n".join([*paragraphs, *[f"Not used: {counted(len(refused), 'source')}."] * bool(refused)]),
    }
    text = "\n\n".join([*paragraphs, *gathered.notes, *(f"Not used: {message}" for message in refused)])
    progress(1, "Done")
    return Training(replace(new, card=card), comparisons, refused, text)
