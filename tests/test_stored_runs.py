"""Runs that released code stopped at step 2 of 4. `unbroken.pt` is how that code ended them."""

import json
import shutil

from tinyreasoner import InputError, load
from tinyreasoner.cli.recipes import resolve
from tinyreasoner.model import checkpoint
from tinyreasoner.tasks import parse_weights

import pytest
import torch
from algorithms.settings import Settings
from conftest import ROOT, run_main

TRAINERS = {
    "sft": "train_sft.py",
    "grpo": "train_grpo.py",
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


def test_a_run_that_used_a_retired_setting_names_it_and_keeps_its_weights(stopped, capsys):
    before = {path: path.read_bytes() for path in (stopped / "rl").iterdir()}
    gone = "has no --noise-shape half and no --untied-target 0.5"
    with pytest.raises(SystemExit, match=gone):
        run_main("experiments/train_rl.py", "--out", "rl", "--resume")
    with pytest.raises(InputError, match=gone):
        resolve(Settings, {"config": "rl/config.json"})
    assert before == {path: path.read_bytes() for path in (stopped / "rl").iterdir()}
    run_main("evaluate.py", "--checkpoint", "rl/resume.pt", "--data", "rows.jsonl", "--json")
    assert json.loads(capsys.readouterr().out)["n"] > 0


def test_a_run_that_left_the_retired_settings_alone_resumes(stopped):
    contents = checkpoint.read("rl/resume.pt")
    contents["training"]["identity"] |= {"--noise-shape": "even", "--untied-target": 0.0}
    torch.save(contents, "rl/resume.pt")
    run_main("experiments/train_rl.py", "--out", "rl", "--resume")
    lines = list(map(json.loads, (stopped / "rl/metrics.jsonl").read_bytes().splitlines()))
    stored = contents["training"]["parts"]["dials"]["kl_weight"]
    assert len(lines) == 4 and lines[2]["kl_weight"] == pytest.approx(stored, rel=1e-4)
    assert json.loads((stopped / "rl/config.json").read_bytes())["noise_std"] == 0.1


def test_a_run_on_the_reserved_wordings_resumes_on_the_ordinary_ones(stopped):
    contents = checkpoint.read("grpo/resume.pt")
    was = {
        "--wordings": "reserve",
        "--tasks": "everyday=2,oddments",
        "--data": "",
        "--max-len": 400,
    }
    contents["training"]["identity"] |= was
    contents["training"]["identity"].pop("checksum of --data", None)
    torch.save(contents, "grpo/resume.pt")
    run_main("train_grpo.py", "--out", "grpo", "--resume")
    config = json.loads((stopped / "grpo/config.json").read_bytes())
    assert config["wordings"] == "all" and parse_weights(config["tasks"]) == {"everyday": 3}


def test_a_stored_config_means_what_it_meant(stopped):
    path = stopped / "rl/config.json"
    unused = {"noise_shape": "even", "untied_target": 0.0}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | unused), encoding="utf-8")
    settings = resolve(Settings, {"config": str(path)})
    assert (settings.algorithm, settings.optimizer, settings.warm_up) == ("ppo", "adam", 0)


@pytest.mark.parametrize(
    ("name", "was"),
    [
        ("grpo", {"--data": "", "--wordings": "held-out", "--eval-every": 1, "--max-len": 400}),
        ("grpo", {"--eval-data": "rows.jsonl"}),
        ("preference", {"--eval-data": "pairs.jsonl"}),
    ],
)
def test_a_run_that_was_evaluated_on_what_it_trained_on_resumes_unevaluated(name, was, capsys):
    flags = TRAINERS[name], "--out", name, "--resume"
    if "--eval-data" in was:  # but it may not be asked for anew
        with pytest.raises(SystemExit, match="trained on"):
            run_main(*flags, "--eval-data", was["--eval-data"])
    contents = checkpoint.read(f"{name}/resume.pt")
    contents["training"]["identity"] |= was
    contents["training"]["identity"].pop("checksum of --data", None)
    torch.save(contents, f"{name}/resume.pt")
    run_main(*flags)
    said = capsys.readouterr().err
    assert "not evaluated" in said and "saved step 4" in said and "% right" not in said
