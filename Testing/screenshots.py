"""Run both modules on a scan and picture each in mid-review: python Testing/screenshots.py SCAN FOLDER

The panel is the live one. The four views are drawn by Slicer's libraries, without the application's frames.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from Testing.host.application import start
from Testing.host.user import User

VIEW_SIZE = 540, 450


def picture(app):
    app.process_events()
    app.window.grab().save(str(app.folder / "panel.png"))
    panel, (width, height) = Image.open(app.folder / "panel.png"), app.three_d.size
    whole = Image.new("RGB", (panel.width + 2 * width, 2 * height))
    whole.paste(panel)
    views = {"Axial": app.slices["Red"], "3D": app.three_d, "Coronal": app.slices["Green"]}
    for place, (title, view) in enumerate((views | {"Sagittal": app.slices["Yellow"]}).items()):
        tile = Image.fromarray(view.pixels()[::-1])
        draw = ImageDraw.Draw(tile)
        draw.rectangle((0, 0, width, height), outline="grey")
        draw.text((8, 6), title, "white", ImageFont.load_default(14), stroke_width=2, stroke_fill="black")
        whole.paste(tile, (panel.width + place % 2 * width, place // 2 * height))
    return whole


def review_halfway(user, review):
    """Confirm the classifier on two chunks, and go to the largest of the others."""
    chunks = review.chunks
    largest = max(range(len(chunks[:6])), key=lambda row: chunks[row].volume_ml, default=None)
    for row in [row for row in range(len(chunks)) if row != largest][:2]:
        user.pick_rows("Chunks", row)
        user.press({"lung": "a", "neither": "x", "effusion": "e"}[chunks[row].decision])
    if largest is not None:
        user.pick_rows("Chunks", largest)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    app = start(VIEW_SIZE)
    user = User(app)

    from lungseg import InputError
    from lungseg.gui import volumes
    from lungseg.io.read import read_scan

    try:
        scan = read_scan(arguments.scan)
    except InputError as error:
        parser.error(str(error))
    for module in ("LungFusionSeg", "LungPLS"):
        app.restart()
        volumes.add_volume(scan, "Chest CT")
        app.select_module(module)
        user.click("Segment lungs")
        user.wait_for_worker()
        if not (session := app.widgets[module].workspace.session):
            sys.exit(user.reads())
        review_halfway(user, session.review)
        user.wait(lambda session=session: not session.report_lags)
        picture(app).save(arguments.folder / f"{module}.png", optimize=True)
    app.restart()
    sys.exit("\n".join(app.take_errors()) or None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        os.environ["XDG_DATA_HOME"] = data
        main()
