"""A researcher's own figures and families, wherever the built-in ones appear."""

import json

from tinyreasoner import InputError, tasks
from tinyreasoner.rewards import METRICS, measure

import pytest
from conftest import ROOT, run_main, undoing_extensions
from reporting import results

EXTENSION = """
from tinyreasoner.rewards import METRICS, REWARDS
METRICS["<b>seven"] = lambda rollout: 7
REWARDS["half"] = lambda rollout, expected: 0.5
"""


@pytest.fixture(autouse=True)
def flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(EXTENSION, encoding="utf-8")
    with undoing_extensions():
        yield "--extend", "own.py", "--tasks", "operations", "--max-len", 160


@pytest.mark.parametrize(
    "script", ["train_grpo.py", "experiments/train_rl.py", "experiments/train_preference.py"]
)
def test_a_run_logs_it_at_each_step_and_evaluation(script, flags, tmp_path):
    sizes = "--steps", 1, "--batch-size", 1, "--group-size", 2
    run_main(script, *flags, *sizes, "--init", ROOT / "models/sft_model.pt", "--out", "a")
    lines = results.logged(tmp_path / "a") + results.logged(tmp_path / "a", "evaluations.jsonl")
    assert [line["<b>seven"] for line in lines] == [7, 7, 7]
    assert all(line.keys() >= {"accuracy", "refused", "calls"} for line in lines)


def test_evaluate_gives_its_mean_and_a_rewards(flags, capsys):
    run_main("evaluate.py", *flags, "--count", 2, "--reward", "half", "--json")
    means = json.loads(capsys.readouterr().out)["metrics"]
    assert (means["<b>seven"], means["reward"]) == (7, 0.5)
    run_main("evaluate.py", *flags, "--count", 2)
    assert "mean <b>seven 7.000" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(SystemExit, match="--reward must be one of right, half"):
        run_main("evaluate.py", *flags, "--reward", "absent")


def test_lists_are_pooled_and_an_empty_one_measures_nothing(scripted):
    calls = "[SYMPY]1[CAPABILITY_STOP]__" * 3
    results = iter(["1", "1", "1", "error"])
    three, one, none = (
        scripted("q", f"{script}[EOS]", dispatch=lambda *_: next(results))
        for script in (calls, "[SYMPY]1[CAPABILITY_STOP]______", "")
    )
    assert measure([three, one, none], {})["call_errors"] == 0.25
    assert measure([none], {})["call_errors"] is None


@pytest.mark.parametrize(
    ("name", "metric", "cause"),
    [
        ("mine", lambda _: None, "the metric mine gave None"),
        ("mine", lambda _: [float("nan")], "the metric mine gave nan"),
        ("mine", lambda _: 1 / 0, "the metric mine raised ZeroDivisionError"),
        ("step", lambda _: 1, "their own 'step'"),
        ("loss", lambda _: 1, "their own 'loss'"),
    ],
)
def test_a_bad_metric_is_named(name, metric, cause, scripted):
    METRICS[name] = metric
    with pytest.raises(InputError, match=cause):
        measure([scripted("q", "[EOS]")], {"loss": 1})


def test_a_family_of_ones_own_joins_the_basic_wordings(tmp_path):
    files = ",".join(map(str, ROOT.glob("examples/roman*.py")))
    mix = "--extend", files, "--wordings", "basic", "--tasks", "operations=2,roman"
    run_main("train_sft.py", *mix, "--steps", 1, "--hidden-size", 4, "--max-len", 100, "--out", "a")
    last = results.logged(tmp_path / "a", "evaluations.jsonl")[-1]
    assert last["questions"] == "operations=2,roman"
    with pytest.raises(InputError, match="your own families, not stories"):
        tasks.parse_weights("roman,stories", "basic")
