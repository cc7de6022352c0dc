"""The tool, the task and the rewards of docs/extending.md."""

from tinyreasoner import Example, dispatch_capability, tasks, transcript
from tinyreasoner.rewards import REWARDS, measure, score
from tinyreasoner.run.batches import not_held_out
from tinyreasoner.run.settings import CommonSettings

import pytest
import report
from conftest import ROOT, run_main, undoing_extensions

SILENT = ROOT / "examples/silent_signs.py"


@pytest.fixture(autouse=True)
def extended():
    with undoing_extensions():
        files = sorted(set(ROOT.glob("examples/*.py")) - {SILENT})  # which would hide the flipped
        CommonSettings(extend=",".join(map(str, files))).set_up()
        yield


def test_the_sampler_calls_the_new_tool(scripted):
    rollout = scripted("q", "[TOOL_1]1994[CAPABILITY_STOP]________[EOS]")
    assert rollout.calls == [("TOOL_1", "1994", "MCMXCIV")]
    assert all(dispatch_capability("TOOL_1", bad).startswith("error") for bad in ("0", "4000", "x"))


def test_the_new_task_masks_the_new_tools_result(tokenizer):
    example = tasks.generate("0", tasks.parse_weights("roman"))
    ids, mask = transcript.encode(example, tokenizer)
    learnt = tokenizer.decode(token for token, own in zip(ids[1:], mask) if own)
    assert learnt.startswith("[TOOL_1]") and learnt.count(example.answer) == 1


def test_only_one_of_the_rewards_can_be_gamed(scripted):
    short, long = scripted("q", "Answer: 2[EOS]"), scripted("q", "Well. Answer: 2[EOS]")
    idle = scripted("q", "[SYMPY]0[CAPABILITY_STOP]__Answer: 0[EOS]")
    brief, faithful = REWARDS["brief"], REWARDS["faithful"]
    assert brief(short, "2") > brief(long, "2") > brief(idle, "2") == 0
    assert faithful(idle, "2") > faithful(short, "2")


def test_a_refusal_earns_between_a_right_answer_and_a_wrong_one(scripted):
    replies = "Answer: 2", "Sorry, I cannot work that out.", "Answer: 3", "Hm"
    rollouts = [scripted(Example("q", "2"), f"{reply}[EOS]") for reply in replies]
    assert score(rollouts, "abstain").tolist() == [1, 0, -1, -1]
    means = measure(rollouts, {})
    assert [means[name] for name in ("accuracy", "refused", "wrong")] == [0.25, 0.25, 0.5]


def test_the_guessing_game_keeps_a_secret_and_a_state(scripted):
    example = Example("Guess a to z.", kind="guess", info={"secret": "p"})
    calls = [("m", "higher"), ("t", "lower"), ("m", "error: no"), ("p", "yes")]
    script = "".join(f"[TOOL_1]{g}[CAPABILITY_STOP]{'_' * (len(hint) + 1)}" for g, hint in calls)
    rollouts = [scripted(example, f"{script}Answer: {letter}[EOS]") for letter in "pq"]
    assert all([call[1:] for call in rollout.calls] == calls for rollout in rollouts)
    assert score(rollouts).tolist() == [1, 0]
    made = [tasks.generate(str(seed), {"guess": 1}) for seed in range(200)]
    assert len({example.info["secret"] for example in made}) == 26
    assert all(tasks.demonstration_fault(example, 90, None) is None for example in made)


def test_the_silent_calculator_hides_a_hit_and_a_fee_is_charged(scripted):
    CommonSettings(extend=str(SILENT)).set_up()
    script = "[SYMPY]4*8-2-30[CAPABILITY_STOP]__Answer: 4*8-2[EOS]"
    rollout = scripted(Example("Make 30 from 4, 8, 2.", kind="signs"), script)
    assert rollout.calls[0].result == "1" and score([rollout], "thrifty") == pytest.approx(0.98)


def test_the_flipped_calculator(scripted):
    script = "[SYMPY]4*8+2-30[CAPABILITY_STOP]___[SYMPY]4*8-2-30[CAPABILITY_STOP]__[EOS]"
    rollout = scripted(Example("Make 30 from 4, 8, 2.", kind="signs"), script)
    assert [call.result for call in rollout.calls] == ["-4", "0"]


def test_a_task_that_holds_nothing_out_is_not_called_held_out(tmp_path, capsys):
    tiny = "--steps", 1, "--hidden-size", 8, "--batch-size", 1, "--max-len", 90
    run_main("train_sft.py", "--tasks", "guess", *tiny, "--out", tmp_path)
    page = report.write(tmp_path).path.read_text("utf-8")
    assert "8 of guess (not held out: guess)" in page and "held-out" not in page
    flags = "--checkpoint", tmp_path / "model.pt", "--count", 8, "--max-len", 90
    for names, ending in ("guess", ""), ("guess,signs", "; the rest are held out"):
        run_main("evaluate.py", *flags, "--tasks", names)
        assert f"those of guess are drawn as in training{ending}\n" in capsys.readouterr().out
    assert not_held_out(Example("", kind=kind) for kind in tasks.FAMILIES) == ["guess"]


def test_draws_of_one_wording_are_known_as_such():
    for family, wordings, count in ("roman", "all", 4), ("operations", "basic", 13):
        made = [tasks.generate(str(seed), {family: 1}, wordings) for seed in range(100)]
        assert len({example.wording for example in made}) == count
