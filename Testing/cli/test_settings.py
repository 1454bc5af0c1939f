from Testing.command_line import refusal, run
from Testing.proposals import small_review


def test_a_thread_count_that_is_no_number_is_refused(tmp_path, monkeypatch):
    small_review().save(tmp_path / "case")
    monkeypatch.setenv("LUNGSEG_THREADS", "auto")
    assert "LUNGSEG_THREADS is 'auto'" in refusal("finish", tmp_path / "case")


def test_a_batch_with_no_input_to_fuse_is_refused_before_it_starts(tmp_path):
    small_review(tmp_path / "chest.nii")
    assert "at least one input" in refusal("batch", tmp_path / "chest.nii", "-o", tmp_path / "out", "--inputs", "")
    assert not (tmp_path / "out").exists()


def test_a_new_users_empty_training_set_can_be_listed_with_cases(tmp_path, monkeypatch):
    monkeypatch.setattr("lungseg.learning.training_set.data_folder", lambda: tmp_path / "data")
    small_review().save(tmp_path / "case")
    assert run("examples", "list", "--cases", tmp_path).exit_code == 0
