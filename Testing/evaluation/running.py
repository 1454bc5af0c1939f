"""Run the methods on one case, or take their figures from the cache."""

import json
import subprocess
import tempfile
import traceback
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import lungseg
from lungseg.imaging.run_algebra import no_runs
from lungseg.imaging.runs import Runs
from lungseg.io.read import read_mask, read_scan
from lungseg.io.write import write_scan
from lungseg.measure.distance import nearest_labels
from lungseg.models.model import Model
from lungseg.pipeline.analysis import analyse
from lungseg.pipeline.options import Options
from lungseg.pipeline.propose import propose
from lungseg.storage import replacing
from Testing.benchmarks.processes import platipy_command
from Testing.evaluation.cache import CACHE, digest
from Testing.evaluation.overlay import write_overlay
from Testing.evaluation.probes import read_probes
from Testing.evaluation.scoring import score_result, score_review
from Testing.evaluation.truth import Truth

PLATIPY = "platipy"
METHODS = {
    "default": Options(),
    "fusion-pair": Options("fusion", ("region-growing", "shape-model")),
    "pls": Options("pls"),
    "region-growing": Options("region-growing"),
    "shape-model": Options("shape-model"),
}
_NO_PART_IN_RESULTS = {"cli", "cohort", "gui", "learning", "simulation"}


def code_state():
    """Changes with any code that a result or its score depends on."""
    package, here = Path(lungseg.__file__).parent, Path(__file__).parent
    engine = [path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _NO_PART_IN_RESULTS]
    return digest(engine + [here / f"{name}.py" for name in ("probes", "running", "scoring", "truth")])


@dataclass(frozen=True)
class Settings:
    code: str
    platipy_python: Path | None = None
    overlays: Path | None = None


def run_case(case, methods, model_path, settings):
    """A record for each method. One that fails or refuses is scored as an empty mask."""
    bench = _Bench(case, model_path, settings)
    with threadpool_limits(1, "blas"):  # as in lungseg.segment
        return [{"method": method, "scan": case.name, **bench.figures(method)} for method in methods]


class _Bench:
    """Reads and analyses the scan once, and only if something is not in the cache."""

    def __init__(self, case, model_path, settings):
        self.case, self.model_path, self.settings = case, model_path, settings
        self.name = f"{case.folder.parent.name}-{case.name}"

    @cached_property
    def model(self):
        return Model.open(self.model_path)

    @cached_property
    def scan(self):
        return read_scan(self.case.scan_path)

    @cached_property
    def truth(self):
        masks = {name: self.case.mask(name, self.scan.grid) for name in ("lungs", "tumour", "lesions", "effusion")}
        return Truth(self.scan.grid.shape, **masks)

    @cached_property
    def analysis(self):
        return analyse(self.scan, self.model)

    def figures(self, method):
        stem = CACHE / "results" / self.settings.code / self.name / self._key(method)
        stored, mask = stem.with_suffix(".json"), stem.with_suffix(".npz")
        if stored.exists():
            figures = json.loads(stored.read_text())
            with np.load(mask) as arrays:
                result = Runs(tuple(arrays["shape"].tolist()), arrays["starts"], arrays["lengths"], arrays["labels"])
        else:
            result, figures = self._run(method)
            figures |= score_result(result, self.scan, self.truth, read_probes(self.case.folder), method != PLATIPY)
            if "error" not in figures:
                stem.parent.mkdir(parents=True, exist_ok=True)
                np.savez_compressed(mask, **vars(result))
                with replacing(stored) as draft:
                    draft.write_text(json.dumps(figures))
        if self.settings.overlays:
            path = self.settings.overlays / f"{self.case.name}_{method}.png"
            write_overlay(path, self.scan, result, self.truth, figures["probes"])
        return figures

    def _key(self, method):
        if method == PLATIPY:
            return PLATIPY
        return "_".join((self.model.fingerprint, METHODS[method].method, *METHODS[method].segmenters))

    def _run(self, method):
        try:
            if method == PLATIPY:
                return self._platipy(), {}
            review = lungseg.Review(propose(self.analysis, METHODS[method]), self.scan, "scripted")
            return review.result(), score_review(review, self.truth)
        except Exception as error:
            traceback.print_exc()
            return no_runs(self.scan.grid.shape), {"error": f"{type(error).__name__}: {error}"}

    def _platipy(self):
        """Its mask has no sides. They come from the reference, so that it is never marked down for them."""
        if not (path := CACHE / PLATIPY / f"{self.name}.nii.gz").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory() as folder, replacing(path) as draft:
                write_scan(self.scan, scan := Path(folder, "scan.nii"))
                subprocess.run(platipy_command(self.settings.platipy_python, scan, draft), check=True)
        mask = read_mask(path, self.scan.grid) > 0
        if self.truth.lungs is None:
            return Runs.encode(mask.view(np.uint8))
        return Runs.encode(nearest_labels(mask, self.truth.lungs, self.scan.grid.spacing_mm))
