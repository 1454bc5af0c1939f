import pytest
from click.testing import CliRunner

from lungseg import TrainingSet
from lungseg.cli.main import main
from lungseg.models.model import Model
from lungseg.tissue.classify import OTHER
from Testing.lessons import saved, teachable_review, verdict_on, without_mass
from Testing.proposals import MASS


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for seed in range(6):
        saved(without_mass(seed), folder / f"case-{seed}")
    saved(teachable_review(9), folder / "unreviewed")
    return folder


def test_add_list_train_and_withdraw(cases, tmp_path):
    assert run("examples", "add", cases).count("Added 3 decisions") == 6
    line = next(line for line in run("examples", "list", "--cases", cases).splitlines() if "case-4" in line)
    assert line.split()[3:8] == ["fusion", "1", "0", "2", "ada"]

    assert "The new model is better" in run("train", "-o", tmp_path / "new" / "site.lungseg")
    model = Model.open(tmp_path / "new" / "site.lungseg")
    assert (model.name, verdict_on(MASS, model)) == ("site", OTHER)

    run("examples", "withdraw", line.split()[0])
    assert "case-4" not in run("examples", "list", "--cases", cases)


def test_scans_are_added_under_one_patient(cases, tmp_path):
    run("examples", "add", cases / "case-0", cases / "case-1", "--patient", "P7", "--set", tmp_path / "shared")
    first, second = TrainingSet(tmp_path / "shared").list().entries
    assert first.patient == second.patient


def test_a_bad_case_fails_the_command_but_the_others_are_added(cases, tmp_path):
    assert "missing is not a LungSeg case" in run("examples", "add", tmp_path / "missing", cases / "case-0", status=1)
    assert len(TrainingSet().list().entries) == 1


def test_a_file_is_overwritten_only_when_asked(cases, tmp_path):
    (output := tmp_path / "site.lungseg").write_text("precious")
    assert "--overwrite" in run("train", cases / "case-0", "-o", output, status=2)
    assert output.read_text() == "precious"
    run("train", cases / "case-0", "-o", output, "--overwrite")
    assert Model.open(output).name == "site"


def test_refusals_write_nothing(cases, tmp_path):
    output = tmp_path / "site.lungseg"
    assert "no example" in run("train", "-o", output, status=2)
    assert "no example" in run("train", cases / "unreviewed", "-o", output, status=2)
    assert "is a folder" in run("train", cases, "-o", tmp_path, status=2)
    assert "report.json" in run("train", cases, "-o", output, "--model", cases / "case-0" / "report.json", status=2)
    assert "Nobody has decided" in run("examples", "add", cases / "unreviewed", "--set", tmp_path / "set", status=2)
    assert "not a training set" in run("examples", "list", "--set", tmp_path / "set", status=2)
    assert not list(tmp_path.iterdir())
