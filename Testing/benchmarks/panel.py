"""What the panel costs on the 484-slice scan, in the test host: python -m Testing.benchmarks.panel [SCAN]

"median" and "slowest" run until the three slice views are drawn, and "panel" is the part before drawing. The host has
no graphics card and draws in software, so the 3D view is timed apart.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from Testing.benchmarks.scans import thin_scan
from Testing.host.application import start
from Testing.host.user import User

VIEW_SIZE = 540, 440
REPEATS = 10


def seconds_for(app, action):
    """Wall and CPU seconds until the slices show it, then wall seconds before drawing and for the 3D view."""
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    acted = time.perf_counter()
    for view in app.slices.values():
        view.render()
    shown, cpu = time.perf_counter(), time.process_time() - cpu
    app.three_d.render()
    return shown - wall, cpu, acted - wall, time.perf_counter() - shown


def show(name, runs):
    wall, cpu, panel, three_d = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
    print(f"{name:<34}{wall:8.0f}{1000 * max(runs)[0]:9.0f}{cpu:8.0f}{panel:8.0f}{three_d:8.0f}")


def segment(app, user):
    """Returns the timing of the turn of the event loop in which the worker's end was noticed."""
    user.click("Segment lungs")
    workspace = app.widgets[app.current].workspace
    while workspace.job:
        time.sleep(0.5)
        wall, cpu = time.perf_counter(), time.process_time()
        app.process_events()
    if not workspace.session:
        sys.exit(user.reads())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return tuple(map(sum, zip((wall, cpu, wall, 0), seconds_for(app, app.process_events), strict=True)))


def review(app, user):
    def press(label):
        (button,) = user.buttons(label)
        return seconds_for(app, button.click)

    show("jump to the next chunk", [press("Next") for _ in range(REPEATS)])
    user.pick_rows("Chunks", 0)
    decisions = []
    for label in ("Accept", "Reject") * (REPEATS // 2):
        if not user.can_click(label):
            user.pick_rows("Chunks", 0)
        decisions.append(press(label))
    show("decide, save, jump to the next", decisions)
    show("undo", [press("Undo") for _ in range(REPEATS // 2)])
    show("measure again, after a pause", [seconds_for(app, app.widgets[app.current].workspace.session.update_report)])
    show("Apply", [press("Apply")])
    user.click("Back to chunks")
    user.click("Save case", app.folder / "case")
    user.pick_rows("Chunks", 0)
    show("split", [press("Split chunk")])
    show("Apply, and write the case's masks", [press("Apply")])
    show("go to Segment Editor", [press("Fix in Segment Editor")])
    show("come back", [seconds_for(app, lambda: app.select_module("LungFusionSeg"))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, nargs="?")
    scan = parser.parse_args().scan or thin_scan()
    app = start(VIEW_SIZE)
    user = User(app)
    user.load_volume(scan.resolve())
    app.select_module("LungFusionSeg")
    seconds_for(app, app.process_events)
    print(f"{'ms':<34}{'median':>8}{'slowest':>9}{'CPU':>8}{'panel':>8}{'3D':>8}")
    show("worker's end to chunks on screen", [segment(app, user)])
    review(app, user)
    app.restart()
    sys.exit("\n".join(app.take_errors()) or None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        os.environ["XDG_DATA_HOME"] = data
        main()
