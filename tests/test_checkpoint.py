import os
import pickle
import shutil
from pathlib import Path

from tinyreasoner import InputError, load
from tinyreasoner.model import checkpoint

import pytest
import torch
from conftest import run_main

FORMATS = Path(__file__).parent / "formats"
# A log-probability, as the code that wrote each file gave it.
EXPECTED = {1: -4.25478, 2: -2.85775, 3: -3.99835}


def test_round_trip(model, tmp_path):
    model.sure_from = 0.5
    checkpoint.save(tmp_path / "model.pt", model)
    assert load(tmp_path / "model.pt")[0].sure_from == 0.5
    assert torch.load(tmp_path / "model.pt", weights_only=True)["format_version"] == 3
    torch.testing.assert_close(load(tmp_path / "model.pt")[0].state_dict(), model.state_dict())


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT_VERSION + 1))
def test_a_stored_run_of_each_format_opens_and_resumes(version, tmp_path):
    shutil.copy(FORMATS / str(version) / "resume.pt", tmp_path)
    model, _ = load(tmp_path / "resume.pt")
    logits, _ = model(torch.tensor([[1, 30, 31, 2, 30]]))
    assert model.sure_from == (0.8 if version < 3 else 0.25)
    assert logits[0, -1, 31].item() == pytest.approx(EXPECTED[version], abs=1e-4)
    run_main("train_sft.py", "--out", tmp_path, "--resume")
    assert checkpoint.read(tmp_path / "resume.pt")["training"]["step"] == 4


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bad_files_get_one_clear_line(model, tmp_path):
    path = tmp_path / "model.pt"
    checkpoint.save(path, model)
    whole, good = path.read_bytes(), checkpoint.read(path)
    for contents, message in [
        (whole[: len(whole) // 2], "cut short"),
        (b"", "cut short"),
        (pickle.dumps(MakesFolder(tmp_path / "made")), "not a checkpoint"),
        (good | {"weights": MakesFolder(tmp_path / "made")}, "not a checkpoint"),
        (model.state_dict(), "not a tinyreasoner checkpoint"),
        (good | {"format_version": 99}, "newer format 99"),
        (good | {"vocabulary": ["a"]}, "another vocabulary"),
        (good | {"weights": {}}, "damaged"),
    ]:
        path.write_bytes(contents) if isinstance(contents, bytes) else torch.save(contents, path)
        with pytest.raises(InputError, match=message) as caught:
            load(path)
        assert "\n" not in str(caught.value) and str(path) in str(caught.value)
    assert not (tmp_path / "made").exists()
    with pytest.raises(InputError, match="no checkpoint file"):
        load(tmp_path)


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    checkpoint.write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left.*file"):
        checkpoint.write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
