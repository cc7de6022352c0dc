"""models/gsm8k.py, on problems of our own in GSM8K's layout."""

import json
import runpy

from tinyreasoner import tasks

import pytest
from conftest import ROOT, undoing_extensions

PEARS = "Odile picks 90 pears. She sells 20% of them and eats three. How many are left?"
SOLVED = "She sells 90*.2 = <<90*.2=18>>18.\nThat leaves 90 - 18 - 3 = 69.\n#### 69"


@pytest.fixture
def script(tmp_path, monkeypatch):
    rows = [{"question": PEARS, "answer": answer} for answer in (SOLVED, "I guess.\n#### 69")]
    (tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    monkeypatch.setenv("GSM8K", str(tmp_path / "train.jsonl"))
    with undoing_extensions():
        yield runpy.run_path(str(ROOT / "models/gsm8k.py"))


def test_a_problem_becomes_a_scene_with_new_numbers(script):
    (plot,) = script["PLOTS"]
    story = " ".join([*plot.facts, plot.question])
    assert story.startswith("Odile picks {a=90} pears. She sells {b=20%} of them and eats {c=3}.")
    assert list(plot.steps.values()) == ["a*b", "a-step0", "step1-c"]
    made = [tasks.generate(str(seed), {"gsm8k": 1}) for seed in range(20)]
    assert len({example.answer for example in made}) > 5
    assert all(example.answer.isdigit() and "Odile" not in example.prompt for example in made)


def test_a_number_with_two_roles_stays_as_it_is(script):
    row = {"question": "How many legs have 8 spiders and 15 hens?"}
    row["answer"] = "<<8*8=64>>64\n<<15*2=30>>30\n<<64+30=94>>94\n#### 94"
    assert script["to_plot"](row).question == "How many legs have {a=8!} spiders and {b=15} hens?"


@pytest.mark.parametrize("answer", ["<<72-3=69>>69\n#### 69", "<<90*.2=18>>18\n#### 69"])
def test_sums_that_skip_a_step_are_left_out(script, answer):
    with pytest.raises(ValueError, match="from nowhere|do not reach"):
        script["to_plot"]({"question": PEARS, "answer": answer})
