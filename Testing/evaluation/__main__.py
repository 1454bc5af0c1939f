"""python -m Testing.evaluation"""

import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from tqdm import tqdm

from lungseg.models.model import SHIPPED_PATH, Model
from Testing.evaluation.cases import CASES, matching
from Testing.evaluation.models import fair_models
from Testing.evaluation.report import report
from Testing.evaluation.results import Results
from Testing.evaluation.running import METHODS, PLATIPY, Settings, code_state, run_case
from Testing.evaluation.targets import targets
from Testing.real_ct import CT

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("patterns", metavar="[SCAN]...", nargs=-1)
@click.option("--held-out", type=_FOLDER, help="The folder that `lungseg rebuild --held-out` wrote.")
@click.option("--model", type=_FILE, default=SHIPPED_PATH, help="For ct/check, in place of the shipped model.")
@click.option("-m", "--method", "methods", multiple=True, type=click.Choice([*METHODS, PLATIPY]), help="Default: all.")
@click.option("--platipy", type=_FILE, help="The Python of an environment that has platipy.")
@click.option("--overlays", type=click.Path(path_type=Path), help="Write a picture of each result to this folder.")
@click.option("--records", type=click.Path(path_type=Path), help="Write every figure to this JSON file.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True)
def main(patterns, held_out, model, methods, platipy, overlays, records, jobs):
    """Score the methods on real CT and on simulated disease. The exit status is 1 if a target is missed.

    A SCAN is real, simulated, train, check, or a name with wildcards, such as 'lung1_*'. The default is all.
    """
    if not CT.is_dir():
        raise click.UsageError("The real CT is not in ../shared/ct.")
    if PLATIPY in methods and not platipy:
        raise click.UsageError("Give --platipy the Python of an environment that has platipy.")
    for pattern in patterns:
        if not matching(pattern):
            raise click.UsageError(f"No scan fits {pattern!r}. There are {', '.join(CASES)}.")
    methods = list(dict.fromkeys([*(methods or METHODS), *([PLATIPY] if platipy else [])]))
    wanted = {case.name: case for pattern in patterns or ["*"] for case in matching(pattern)}
    models = dict.fromkeys(wanted) if methods == [PLATIPY] else fair_models(wanted.values(), model, held_out)
    if not models:
        raise click.UsageError("These patients are training data. Give --held-out the models fitted without them.")

    settings = Settings(code_state(), platipy, overlays)
    results = _run([(wanted[name], methods, path, settings) for name, path in models.items()], jobs)
    click.echo(f"# Evaluation\n\n{len(models)} of the {len(CASES)} scans; model {Model.open(model).fingerprint}.\n")
    if skipped := [name for name in wanted if name not in models]:
        click.echo(f"Not scored, for want of a model fitted without the patient (--held-out): {', '.join(skipped)}.\n")
    click.echo(report(results))
    if records:
        records.write_text(json.dumps(results.records, indent=1))
    missed = any(target.verdict == "MISSED" for rows in targets(results).values() for target in rows)
    raise SystemExit(int(missed))


def _run(tasks, jobs):
    for name in ("LUNGSEG_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, str(max(1, (os.cpu_count() or 1) // jobs)))
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        done = tqdm(pool.map(run_case, *zip(*tasks, strict=True)), total=len(tasks), unit="scan", disable=None)
        return Results([record for records in done for record in records])


if __name__ == "__main__":
    main()
