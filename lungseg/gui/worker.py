"""The child process: `python -m lungseg.gui.worker REQUEST`. It has neither Slicer nor Qt."""

import json
import os
import runpy
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lungseg.errors import InputError

MARK = "@lungseg "
"""Starts a line of JSON that sets attributes of the `Job`: fraction and step, result, or failure."""


def _tell(**news: Any) -> None:
    print(MARK + json.dumps(news), flush=True)


def _progress(fraction: float, step: str) -> None:
    _tell(fraction=fraction, step=step)


def segment(
    scan: str,
    origin: dict[str, str],
    masks: list[str],
    case: str,
    reading: dict[str, Any],
    options: dict[str, Any],
) -> str:
    """`scan` is a copy of the volume in the scene, and `origin` has its path and kernel, where they are known."""
    import lungseg
    from lungseg.gui.voxels import Voxels
    from lungseg.io.read import read_scan

    _progress(0, "Reading the scan")
    loaded = read_scan(Voxels.load(Path(scan)).image(), **reading)
    loaded = replace(loaded, acquisition=loaded.acquisition | {"kernel": origin.get("kernel")})
    if "path" in origin:
        loaded = replace(loaded, source=loaded.source | {"path": origin["path"]})
    outside = [Voxels.load(Path(mask)).image() for mask in masks]
    review = lungseg.segment(loaded, masks=outside, progress=lambda done, step: _progress(0.9 * done, step), **options)
    _progress(0.9, "Saving the case")
    review.save(case)
    return case


def teach(folder: str, case: str, patient: str | None) -> str:
    from lungseg.learning.training_set import TrainingSet

    return TrainingSet(Path(folder)).add(Path(case), patient=patient, progress=_progress).text


def retrain(folder: str, model: str | None) -> str:
    """Returns the new model's id. It is stored, but not put to use."""
    from lungseg.learning.model_store import ModelStore
    from lungseg.learning.training import train

    return ModelStore().add(train([Path(folder)], against=model, progress=_progress)).id


def pip(arguments: list[str]) -> None:
    """In this process, so that Cancel stops it too."""
    _tell(step="Downloading")
    sys.argv[1:] = arguments
    runpy.run_module("pip", run_name="__main__")


_TASKS: dict[str, Callable[..., object]] = {task.__name__: task for task in (segment, teach, retrain, pip)}


def _stop_when_withdrawn(request: Path) -> None:
    while request.exists():
        time.sleep(0.2)
    os._exit(1)


def main(request: Path) -> int:
    asked = json.loads(request.read_text(encoding="utf-8"))
    threading.Thread(target=_stop_when_withdrawn, args=(request,), daemon=True).start()
    try:
        _tell(result=_TASKS[asked["task"]](**asked["arguments"]))
    except (InputError, OSError) as error:
        _tell(failure=str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
