"""GRPO does what it claims, and evaluating it changes nothing."""

import copy
import json
import math
from types import SimpleNamespace

import train_grpo
from tinyreasoner import InputError, Sampler, TinyReasonerModel, load, replay, rewards
from tinyreasoner.evaluation import lowest_threshold
from tinyreasoner.model import checkpoint
from tinyreasoner.objectives import kl_estimate
from tinyreasoner.rollout import load_rollouts, save_rollouts
from tinyreasoner.run.optimizers import make_optimizers, take_step

import pytest
import torch
from conftest import ROOT, run_main
from test_training import assert_same_run, both, grpo, metrics, stop_at


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_grpo_raises_the_reward_of_a_trivial_task(optimizer, tokenizer, tmp_path, monkeypatch):
    torch.manual_seed(0)
    checkpoint.save(tmp_path / "start.pt", TinyReasonerModel(tokenizer.vocab_size, hidden_size=16))
    (tmp_path / "a.csv").write_text("prompt,answer\nq,1", encoding="utf-8")
    digit = lambda rollout, _: rollout.text.partition("[REPLY]")[2][0].isdigit()  # noqa: E731
    monkeypatch.setitem(rewards.REWARDS, "digit", digit)
    monkeypatch.setattr(train_grpo.Sampler, "generate", ending_at_once(Sampler.generate))
    files = {"init": str(tmp_path / "start.pt"), "data": str(tmp_path / "a.csv"), "tasks": ""}
    changes = {"steps": 30, "group_size": 16, "learning_rate": 0.02, "optimizer": optimizer}
    train_grpo.main(grpo(tmp_path / "run", reward="digit", **files, **changes))
    earned = [line["reward"] for line in metrics(tmp_path / "run")]
    assert earned[0] < 0.25 and min(earned[-5:]) > 0.8


def test_signs_is_learnt_from_rewards(tmp_path, monkeypatch):
    """The README's run, with a third of its GRPO. One guess in nine is right by chance."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tinyreasoner.run.progress.QUESTIONS", 256)
    run_main("train_sft.py", "--config", "signs", "--device", "cpu")
    run_main("train_grpo.py", "--config", "signs", "--device", "cpu", "--steps", 80)
    before, *_, after = logged(tmp_path / "runs/signs/grpo", "evaluations")
    assert before["accuracy"] < 0.2 and after["accuracy"] > 0.4


def ending_at_once(generate):
    """A random model seldom writes [EOS], and a reply that runs out of room is not replayed."""

    def short(sampler, prompts, **options):
        rollouts = generate(sampler, prompts, **options | {"max_len": 4})
        for rollout in rollouts:
            rollout.finish = "eos"
        return rollouts

    return short


def test_the_kl_term_pulls_towards_the_reference(model, scripted):
    reference = copy.deepcopy(model).requires_grad_(False)
    with torch.no_grad():
        model.output.weight.add_(0.2 * torch.randn_like(model.output.weight))
    rollouts = [scripted("q", "Answer: 12[EOS]")] * 2  # their advantages cancel, and leave KL alone

    def distance_after_a_step(kl_weight):
        moved, settings = copy.deepcopy(model), grpo("out", kl_weight=kl_weight)
        train_grpo.backward(moved, reference, rollouts, torch.tensor([1.0, -1.0]), settings)
        torch.optim.SGD(moved.parameters(), lr=0.002 if model.think else 0.02).step()
        return kl_estimate(replay(moved, rollouts), replay(reference, rollouts)).sum().item()

    free, pulled, pulled_harder = map(distance_after_a_step, (0, 0.5, 1))
    assert pulled_harder < pulled < 0.95 * free


def test_the_rate_warms_up_holds_and_falls(tmp_path):
    flags = "--steps", 10, "--warm-up", 4, "--hidden-size", 4, "--wordings", "basic"
    run_main("train_sft.py", *flags, "--batch-size", 1, "--out", tmp_path)
    rates = [1000 * line["rate"] for line in metrics(tmp_path)]
    assert rates == pytest.approx([1, 2, 3, 4, 4, 4, 4, 3, 2, 1])


def logged(folder, name):
    return list(map(json.loads, (folder / f"{name}.jsonl").read_text("utf-8").splitlines()))


@both
def test_evaluating_changes_nothing_and_survives_a_crash(main, settings, tmp_path, monkeypatch):
    short = {"max_len": 100, "batch_size": 1, "steps": 5, "save_every": 2}
    main(settings(tmp_path / "quiet", **short))
    main(settings(tmp_path / "whole", eval_every=2, **short))
    assert_same_run(tmp_path / "quiet", tmp_path / "whole")
    assert [line["step"] for line in metrics(tmp_path / "whole")] == [1, 2, 3, 4, 5]
    evaluations, replies = (logged(tmp_path / "whole", n) for n in ("evaluations", "replies"))
    assert [line["step"] for line in evaluations] == [0, 2, 4, 5]
    assert all(line["n"] == 8 and sum(line["finish"].values()) == 1 for line in evaluations)
    assert len(replies) == 4 * 5 and len({reply["prompt"] for reply in replies}) == 5

    for step in (1, 3):
        broken = tmp_path / f"broken at {step}"
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            stop_at(patch, step, "crash")
            main(settings(broken, eval_every=2, **short))
        main(settings(broken, eval_every=2, resume=True, **short))
        assert (logged(broken, "evaluations"), logged(broken, "replies")) == (evaluations, replies)
    main(settings(tmp_path / "whole", overwrite=True, **short))
    assert logged(tmp_path / "whole", "evaluations") == [evaluations[0], evaluations[-1]]


@pytest.mark.parametrize(
    ("answers", "precision", "threshold"),
    [
        ([(0.1, False), *[(0.5, True)] * 9], 0.9, 0),
        ([(0.1, False), *[(0.5, True)] * 9], 0.95, 0.5),
        ([(0.9, True), (0.2, False), (0.8, False), (0.6, True), (0.7, True)], 0.75, 0.6),
        ([(0.5, False), (0.5, True), (0.7, True)], 0.9, 0.7),
        ([(0.3, True), (1.0, False)], 0.9, math.inf),
        ([], 0.9, math.inf),
    ],
)
def test_the_lowest_threshold_that_is_precise_enough(answers, precision, threshold, monkeypatch):
    monkeypatch.setattr("tinyreasoner.evaluation.PRECISION", precision)
    replies = [SimpleNamespace(confidence=confidence, answer="1") for confidence, _ in answers]
    replies.append(SimpleNamespace(confidence=1.0, answer=None))  # no answer, so it does not count
    assert lowest_threshold(replies, [*(right for _, right in answers), False]) == threshold


def test_the_last_evaluation_sets_the_threshold_and_other_runs_keep_theirs(tmp_path, monkeypatch):
    def trained(name, **changes):
        train_grpo.main(grpo(tmp_path / name, steps=2, batch_size=1, learning_rate=0, **changes))
        return Sampler(*load(tmp_path / name / "model.pt"))

    for name, key in ("right", 42), ("wrong", 43):
        (tmp_path / f"{name}.csv").write_text(f"question,answer\nWhat is 6 times 7?,{key}", "utf-8")
    strong, weak = (trained(n, eval_data=str(tmp_path / f"{n}.csv")) for n in ("right", "wrong"))
    assert (strong.model.sure_from, weak.model.sure_from) == (0, math.inf)
    replies = [s.generate(["What is 6 times 7?"], temperature=0)[0] for s in (strong, weak)]
    save_rollouts(tmp_path / "rollouts.pt", replies)
    assert [reply.unsure for reply in load_rollouts(tmp_path / "rollouts.pt")] == [False, True]

    start = str(tmp_path / "right/model.pt")
    on_a_file = trained("file", init=start, tasks="", data=str(tmp_path / "wrong.csv"))
    assert on_a_file.model.sure_from == 0 and not (tmp_path / "file/evaluations.jsonl").exists()
    stop_at(monkeypatch, 1, "SIGINT")
    with pytest.raises(SystemExit):
        trained("stopped", init=start, eval_data=str(tmp_path / "wrong.csv"), eval_every=1)
    assert load(tmp_path / "stopped/model.pt")[0].sure_from == 0


def test_rollouts_stored_without_a_threshold_keep_the_old_one(scripted, tmp_path):
    save_rollouts(path := tmp_path / "rollouts.pt", [scripted("q", "[EOS]")])
    stored = torch.load(path)
    del stored["rollouts"][0]["sure_from"]
    torch.save(stored | {"format_version": 2}, path)
    assert load_rollouts(path)[0].sure_from == 0.8


def test_a_preference_run_evaluates_its_start_and_its_end(tmp_path):
    flags = "--init", ROOT / "models/sft_model.pt", "--tasks", "operations", "--max-len", 160
    sizes = "--steps", 2, "--batch-size", 1, "--group-size", 2
    run_main("experiments/train_preference.py", *flags, *sizes, "--out", tmp_path)
    assert [line["step"] for line in logged(tmp_path, "evaluations")] == [0, 2]


def test_a_question_that_is_trained_on_is_not_held_out(tmp_path):
    (seen := tmp_path / "a.csv").write_text("prompt,answer\nWhat is 2+2?,4", "utf-8")
    (mixed := tmp_path / "b.csv").write_text("prompt,answer\nwhat is 2 + 2,4\n3+3,6", "utf-8")
    train_grpo.main(grpo(tmp_path / "a", steps=1, tasks="", data=str(seen), eval_data=str(mixed)))
    assert {reply["prompt"] for reply in logged(tmp_path / "a", "replies")} == {"3+3"}
    with pytest.raises(InputError, match="1 with a question that is trained on"):
        train_grpo.main(grpo(tmp_path / "b", tasks="", data=str(seen), eval_data=str(seen)))


def test_evaluation_on_a_file_agrees_with_evaluate_py(tmp_path, capsys):
    rows = (ROOT / "data/evaluation/story_variations.jsonl").read_text("utf-8").splitlines()
    (few := tmp_path / "few.jsonl").write_text("\n".join(rows[:20]), encoding="utf-8")
    train_grpo.main(grpo(tmp_path, steps=1, eval_data=str(few), max_len=400))
    flags = "--data", few, "--json", "--device", "cpu", "--max-len", 400
    run_main("evaluate.py", "--checkpoint", tmp_path / "model.pt", *flags)
    first, last = logged(tmp_path, "evaluations")
    assert 0 < last["accuracy"] == json.loads(capsys.readouterr().out)["accuracy"] < 1
    assert (first["step"], first["n"]) == (0, 20) and first["calls"] >= 1
    with pytest.raises(InputError, match="--eval-data"):
        train_grpo.main(grpo(tmp_path / "b", data=str(few), tasks="", eval_every=1, max_len=400))


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_momentum_does_not_move_the_weights_once_every_group_is_tied(optimizer, model):
    optimizers = make_optimizers(model, optimizer, momentum=0.8)
    model(torch.tensor([[20, 21]]))[0][..., 21].sum().backward()
    assert take_step(model, optimizers, 0.01) > 0
    before = copy.deepcopy(model.state_dict())
    model.zero_grad(set_to_none=False)
    assert take_step(model, optimizers, 0.01) == 0
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
