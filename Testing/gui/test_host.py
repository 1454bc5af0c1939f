"""The host itself must notice what would go wrong in Slicer."""

import pytest
import slicer


def test_pyqt_idioms_fail_as_they_do_in_slicer(app):
    import qt

    box = qt.QComboBox()
    assert box.count == 0
    with pytest.raises(TypeError):
        box.count()
    with pytest.raises(ValueError, match="keyword"):
        qt.QPushButton(text="k")
    with pytest.raises(AttributeError):
        box.chunk = 3
    with pytest.raises(AttributeError, match="no signal"):
        box.connect("actived(int)", print)


def test_a_slot_gets_as_many_arguments_as_it_has_parameters(app):
    import qt

    button, got = qt.QCheckBox(), []
    button.connect("clicked(bool)", lambda key="kept": got.append(key))
    button.click()
    assert got == [True]


def test_errors_in_slots_observers_and_vtk_are_collected(app):
    import qt

    button, node = qt.QPushButton(), slicer.vtkMRMLModelNode()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    node.AddObserver("ModifiedEvent", lambda *_: {}["key"])
    node.Modified()
    slicer.vtkSegmentation().AddSegment(None)
    slot, observer, vtk_error = app.take_errors()
    assert ("ZeroDivisionError" in slot, "KeyError" in observer, "AddSegment" in vtk_error) == (True, True, True)
