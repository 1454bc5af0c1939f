"""The one button, with the real worker."""

import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import SimpleITK as sitk
import slicer

from lungseg import Review
from lungseg.io.read import read_scan
from Testing.batches import has_ended
from Testing.gui.reviewer import stored_decisions
from Testing.proposals import MIXED


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


def check_lungs(labels, chest):
    truth = sitk.GetArrayFromImage(chest.lungs)
    assert min(dice(labels == side, truth == side) for side in (1, 2)) > 0.9


def running_worker(user):
    """Once it has reported its first step."""
    user.wait(lambda: "Segmentation: Starting" not in user.reads())
    (launcher,) = (child for child in psutil.Process().children() if "lungseg.gui.worker" in child.cmdline())
    (worker,) = launcher.children()
    return worker


def test_a_scan_is_segmented_with_progress_and_its_decisions_outlive_the_scene(user, app, chest, chest_file):
    user.load_volume(chest_file)
    assert not user.buttons("Region growing"), "the options are folded away"
    user.click("Segment lungs")
    assert not user.can_click("Segment lungs")
    seen = set()
    user.wait(lambda: seen.update(user.progress()) or not user.buttons("Cancel"))
    assert len(seen) >= 3
    first = user.ids()[0]
    user.pick(first)
    user.click("Accept")
    user.click("Apply")
    check_lungs(user.labels(), chest)
    folder = user.workspace.session.review.folder
    assert not (folder / "scan.nii.gz").exists(), "a file holds the scan, so it is not copied"
    assert np.array_equal(Review.open(folder).result().decode(), user.labels())
    assert not list(app.folder.glob("lungseg-*")), "the worker's copy of the scan is removed"

    app.restart()
    user.load_volume(chest_file)
    app.select_module("LungFusionSeg")
    user.click("Resume the review")
    assert user.decisions()[first] == "Accepted ✓"
    user.click("Segment lungs", False)
    assert "do not carry over" in app.questions[-1]
    assert not user.buttons("Cancel")


def test_a_refusal_names_the_field_that_cures_it_and_every_option_reaches_the_engine(user, chest, tmp_path):
    from lungseg.gui import volumes

    volume = volumes.add_volume(read_scan(chest.image), "no file")
    slicer.util.arrayFromVolume(volume)[:] += 1024
    volume.SetAndObserveTransformNodeID(user.turning().GetID())
    user.click("Segment lungs")
    user.wait_for_worker()
    assert "not Hounsfield units" in user.reads()
    assert "Options > HU offset -1024" in user.reads()

    other = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Another tool")
    other.CreateDefaultDisplayNodes()
    other.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    truth = sitk.GetArrayFromImage(chest.lungs)
    apex = (truth > 0) & (np.arange(len(truth)) > np.nonzero(truth)[0].max() - 5)[:, None, None]
    for key, part in {"shown": (truth > 0) & ~apex, "hidden": apex}.items():
        other.GetSegmentation().AddEmptySegment(key)
        slicer.util.updateSegmentBinaryLabelmapFromArray(part.astype(np.uint8), other, key, volume)
    other.GetDisplayNode().SetSegmentVisibility("hidden", False)
    user.field("HU offset").setValue(-1024)
    user.field("Orientation").setText("lps")
    user.click("Region growing")
    user.tick("Outside masks", "Another tool")
    user.click("Segment lungs")
    user.wait_for_worker()
    user.remove(other)
    user.choose("Also show", "Mask 1")
    user.click("Apply")
    check_lungs(user.labels(), chest)
    assert user.result.GetTransformNodeID() == volume.GetTransformNodeID()
    assert volume.GetDisplayNode().GetLevel() == 424

    user.click("Save case", tmp_path / "saved")
    review = Review.open(tmp_path / "saved")
    assert review.proposal.provenance["options"]["inputs"] == ["shape-model", "pls", "mask-1"]
    assert review.proposal.grid.orientation == "LPS"
    assert np.array_equal(review.scan.hu, read_scan(chest.image).hu)
    mask = sitk.Resample(review.layer("mask-1"), chest.lungs, interpolator=sitk.sitkNearestNeighbor)
    assert dice(sitk.GetArrayFromImage(mask) > 0, truth > 0) > 0.9
    assert sitk.GetArrayFromImage(mask)[apex].mean() < 0.1


def test_pls_takes_seeds_from_clicks_under_a_transform_and_shows_its_stages(user, app, chest, chest_file):
    app.select_module("LungPLS")
    volume, turning = user.load_volume(chest_file), user.turning()
    volume.SetAndObserveTransformNodeID(turning.GetID())
    aerated = (sitk.GetArrayFromImage(chest.lungs) == 1) & (sitk.GetArrayFromImage(chest.image) < -800)
    index = np.argwhere(aerated)[aerated.sum() // 2]
    seed = chest.image.TransformIndexToPhysicalPoint(index[::-1].tolist())
    world = turning.GetTransformToParent().TransformPoint(np.multiply(seed, (-1, -1, 1)))
    user.unfold("Options")
    user.click("Place seeds")
    user.look_at(world).click(world)
    user.choose("Refinement", "Always")
    user.click("Segment lungs")
    user.wait_for_worker()
    proposal = user.workspace.session.review.proposal
    assert (proposal.provenance["method"], proposal.provenance["options"]["refine"]) == ("pls", True)
    assert proposal.provenance["options"]["seeds_mm"] == [pytest.approx(seed, abs=2)]
    assert user.field("Also show").count() == len(proposal.layers) + 1 > 2
    user.click("Clear seeds")
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    user.click("Apply")
    check_lungs(user.labels(), chest)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("cancel", "Cancelled"),
        ("kill", "stopped unexpectedly"),
        ("close", "The scene was closed, so the segmentation was cancelled"),
        ("delete", "The volume was deleted"),
    ],
)
def test_an_interrupted_run_ends_the_worker_says_why_and_costs_no_decision(reviewing, app, case, event, words):
    reviewing.click("Accept")
    reviewing.click("Segment lungs", True)
    worker = running_worker(reviewing)
    {
        "cancel": lambda: reviewing.click("Cancel"),
        "kill": worker.kill,
        "close": reviewing.close_scene,
        "delete": lambda: reviewing.remove(reviewing.volume),
    }[event]()
    reviewing.wait(lambda: has_ended(worker.pid) and not reviewing.buttons("Cancel"))
    assert words in reviewing.reads()
    assert reviewing.can_click("Apply") == reviewing.can_click("Segment lungs") == (event in ("cancel", "kill"))
    assert stored_decisions(case) == {MIXED: "lung"}
    assert not list(app.folder.glob("lungseg-*"))


def test_options_that_cannot_work_are_refused_before_the_worker_starts(reviewing):
    reviewing.unfold("Options")
    for name in ("Region growing", "Shape model", "PLS"):
        reviewing.buttons(name)[0].setChecked(False)
    reviewing.click("Segment lungs")
    assert "Tick at least one input" in reviewing.reads()
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Blank")
    reviewing.tick("Outside masks", "Blank")
    reviewing.click("Segment lungs")
    assert "Blank has no visible segment" in reviewing.reads()
    assert not reviewing.buttons("Cancel")


def test_a_volume_that_is_no_ct_is_refused_in_the_engines_words(user):
    slicer.util.addVolumeFromArray(np.random.default_rng(0).random((40, 64, 64), np.float32))
    user.click("Segment lungs")
    user.wait_for_worker()
    assert "normalised" in user.reads()
    assert user.can_click("Segment lungs")


def test_an_empty_scene_offers_the_sample(user, scan_file, monkeypatch):
    online = False

    def download(name):
        return [user.load_volume(scan_file)] if online and name == "CTChest" else []

    monkeypatch.setitem(sys.modules, "SampleData", SimpleNamespace(downloadSamples=download))
    assert not user.can_click("Segment lungs")
    user.click("Load the CTChest sample")
    assert "may be offline" in user.reads()
    online = True
    user.click("Load the CTChest sample")
    assert user.can_click("Segment lungs")
    assert not user.buttons("Load the CTChest sample")


def test_a_volume_from_the_dicom_browser_gives_its_kernel_patient_and_file_until_it_is_changed(user, monkeypatch):
    from lungseg.gui import volumes

    tags = {"0018,1210": "B70f", "0010,0020": "P7"}
    database = SimpleNamespace(instanceValue=lambda uid, tag: tags[tag], fileForInstance=lambda uid: __file__)
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    volume = slicer.util.addVolumeFromArray(np.zeros((2, 4, 4), np.int16))
    volume.SetAttribute("DICOM.instanceUIDs", "1.1 1.2")
    volume.AddDefaultStorageNode(str(user.app.folder / "slice.nrrd"))
    volume.GetStorageNode().WriteData(volume)
    volume.GetStorageNode().SetFileName("slice.dcm")
    assert volumes.patient_of(volume) == "P7"
    assert volumes.origin_of(volume) == {"kernel": "B70f", "path": __file__}
    slicer.util.arrayFromVolumeModified(volume)
    assert volumes.origin_of(volume) == {"kernel": "B70f"}
    tags["0018,1210"] = "Müller Jo 1961"  # free text, which must not reach the report
    assert volumes.origin_of(volume) == {}
