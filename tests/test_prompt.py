import io
import json
import shutil
from unittest.mock import patch

from tinyreasoner.cli import prompt

import pytest
from conftest import ROOT, run_main


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(*lines, flags=()):
        keyboard = io.StringIO("\n".join(lines))
        keyboard.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", keyboard)
        run_main("sample.py", *flags)
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("word", ["quit", "exit", " Exit ", "/quit", "/quit now"])
def test_leaving(word, typed):
    assert typed("What is 6 times 7?", word, "What is 2+2?").out.split()[-2:] == ["Answer:", "42"]


def test_a_slip_gets_a_line_and_the_prompt_goes_on(typed):
    slips = "/explain", "/compare", "/temperature hot", "/temperature nan", "/noise -1", "/nope"
    out, err = typed(*slips, "/help", "/noise", "Define exit.")
    assert err.count("error: ") == len(slips) and "/compare [QUESTION]" in err
    assert "temperature 0, noise 0" in err and out.startswith("[DEFINE] exit ->")


@pytest.mark.parametrize("knob", ["/temperature", "/noise"])
def test_a_setting_holds_until_it_is_changed(knob, typed):
    question = "What is 6 times 7?"
    out, _ = typed(f"{knob} 50", question, f"{knob} 0", question, flags=["--json", "--max-len", 50])
    assert ['"answer": "42"' in line for line in out.splitlines()] == [False, True]


def test_it_opens_with_questions_that_it_can_answer_and_help_needs_no_slash(typed):
    examples = [line for line in prompt.WELCOME.splitlines() if line.startswith(" ")]
    out, err = typed("Help", *examples)
    assert out.count("Answer: ") == len(examples) == 3 and "/compare [QUESTION]" in err


def test_ans_is_the_last_answer_kept_whole(typed):
    lines = "ans + 1", "What is 6 times 7?", "Who are you?", "ANS - 45", "ans^2", "Define beans."
    out, err = typed(*lines, flags=["--json"])
    asked = [json.loads(line)["prompt"] for line in out.splitlines()]
    assert asked[2:] == ["42 - 45", "(-3)^2", "Define beans."] and err.count("error: ") == 1


def test_explain_shows_the_last_reply_itself(typed):
    out, _ = typed("/temperature 9", "Hello", "/explain", flags=["--json", "--max-len", 20])
    assert "copied from" in out and json.loads(out.split("\n")[0])["text"] in out


def test_compare_asks_both_shipped_models(typed):
    out, err = typed("Make 57 from 11, 5, 2.", "/compare")
    first, before, after, _ = out.split("\n\n")
    assert first == after != before and err.index("sft_model.pt") < err.index("rl_model.pt")


def test_compare_does_not_take_a_neighbour_of_the_shipped_models_for_one(typed, tmp_path):
    pair = {label: tmp_path / path.name for label, path in prompt.SHIPPED.items()}
    for path in *pair.values(), tmp_path / "mine.pt":
        shutil.copy(prompt.SHIPPED_MODEL, path)
    with patch.multiple(prompt, SHIPPED=pair, SHIPPED_MODEL=pair["GRPO"]):
        out, err = typed("/compare What is 6 times 7?", flags=["--checkpoint", path])
    assert not out and "cannot compare" in err


def test_compare_asks_a_runs_own_start_unless_it_has_been_replaced(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "models/sft_model.pt", "start.pt")
    run_main("train_sft.py", "--init", "start.pt", "--out", "a", "--steps", 1, "--batch-size", 1)
    out, err = typed("/compare What is 6 times 7?", flags=["--checkpoint", "a/model.pt"])
    assert out.count("Answer: 42") == 2 and "before, start.pt" in err
    shutil.copy(ROOT / "models/rl_model.pt", "start.pt")
    run_main("train_sft.py", "--out", "a", "--resume")
    out, err = typed("/compare What is 6 times 7?", flags=["--checkpoint", "a/model.pt"])
    assert not out and "cannot compare" in err
