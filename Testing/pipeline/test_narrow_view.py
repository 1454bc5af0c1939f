import lungseg
from lungseg.simulation.phantom import synthetic_chest


def test_a_view_of_one_lung_says_first_that_its_side_may_be_wrong(segmented_phantom):
    image = synthetic_chest((4.0, 2.5, 2.5)).image
    reasons = lungseg.segment(image[: image.GetWidth() // 2, :, :]).report()["reasons"]
    assert "labelled as the other side" in reasons[0]
    assert "field of view" not in str(segmented_phantom.report()["reasons"])
