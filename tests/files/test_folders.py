import pytest

from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder


def test_a_users_own_files_are_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(UserError, match="other files"), claim_folder(tmp_path / "run.json", {}):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]


def test_changed_settings_are_named(tmp_path):
    with claim_folder(tmp_path / "run.json", {"steps": 5}):
        pass
    with pytest.raises(UserError, match="steps was 5, now 6"), claim_folder(tmp_path / "run.json", {"steps": 6}):
        pass


def test_one_command_at_a_time(tmp_path):
    record = tmp_path / "run.json"
    with claim_folder(record, {}), pytest.raises(UserError, match="Another command"), claim_folder(record, {}):
        pass
