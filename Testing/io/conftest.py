import pytest


@pytest.fixture(autouse=True)
def nothing_spills_on_the_terminal(capfd, recwarn):
    yield
    assert capfd.readouterr() == ("", "")
    assert not [str(w.message) for w in recwarn if not issubclass(w.category, DeprecationWarning | ResourceWarning)]
