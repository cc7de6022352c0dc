"""Runs that released code stopped at step 2 of 4. `unbroken.pt` is how that code ended them."""

import json
import shutil

from tinyreasoner import load

import pytest
import torch
from conftest import ROOT, run_main
from shelf.algorithms import Settings

TRAINERS = {
    "sft": "train_sft.py",
    "grpo": "train_grpo.py",
    "rl": "experiments/train_rl.py",
    "preference": "experiments/train_preference.py",
}


@pytest.fixture(autouse=True)
def stopped(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/formats/1/stopped", tmp_path / "stopped"))
    return tmp_path / "stopped"


@pytest.mark.parametrize("name", TRAINERS)
def test_it_ends_as_the_released_code_did_with_no_setting_typed(name, stopped):
    run_main(TRAINERS[name], "--out", name, "--resume")
    before, after = (load(f"{name}/{file}.pt")[0].state_dict() for file in ("unbroken", "model"))
    torch.testing.assert_close(after, before, atol=1e-5, rtol=0)
    lines = (stopped / name / "metrics.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line)["step"] for line in lines] == [1, 2, 3, 4]


def test_only_a_typed_flag_that_disagrees_is_refused(stopped):
    with pytest.raises(SystemExit, match="--optimizer was 'adam' and is now 'muon'"):
        run_main("train_grpo.py", "--out", "grpo", "--resume", "--optimizer", "muon")
    run_main("train_grpo.py", "--out", "grpo", "--resume", "--steps", 4, "--save-every", 1)
    config = json.loads((stopped / "grpo/config.json").read_bytes())
    assert (config["optimizer"], config["learning_rate"], config["warm_up"]) == ("adam", 5e-4, 0)
    assert config["commit"] is None  # it is not known, and is not today's


def test_a_stored_config_means_what_it_meant():
    settings = Settings.from_flags({"config": "rl/config.json"})
    assert (settings.algorithm, settings.optimizer, settings.warm_up) == ("ppo", "adam", 0)
