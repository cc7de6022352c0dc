"""train_rl.py, train_preference.py, LoRA and multi-token prediction, at a tiny size."""

import json

import train_grpo
import train_sft
from tinyreasoner import InputError, load, replay, transcript
from tinyreasoner.cli.recipes import resolve
from tinyreasoner.example import Example
from tinyreasoner.model import checkpoint, lora
from tinyreasoner.model.predict_ahead import AheadHeads
from tinyreasoner.model.reading import read
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.sampling.noise import read_noisily

import pytest
import torch
import train_preference
import train_rl
from algorithms.matching import PromptClassifier
from algorithms.preferences import Reply
from algorithms.settings import ALGORITHMS, Settings
from conftest import ROOT
from test_training import assert_same_run, grpo, metrics, sft, stop_at

SMALL = {"steps": 3, "batch_size": 3, "group_size": 4, "max_len": 160, "init": str(SHIPPED_MODEL)}
SMALL |= {"threads": 1, "device": "cpu"}
PAIRS = str(ROOT / "data/examples/preferences.jsonl")


def rl(out, **given):
    given = SMALL | {"out": str(out), "tasks": "operations", "noise_std": 0.25} | given
    train_rl.main(resolve(Settings, given))


def preference(out, **given):
    given = SMALL | {"out": str(out)} | ({} if "data" in given else {"tasks": "stories"}) | given
    train_preference.main(resolve(train_preference.Settings, given))


def supervised(out, **given):
    train_sft.main(sft(out, steps=3, init=str(SHIPPED_MODEL), **given))


def weights(path):
    return load(path)[0].state_dict()


def test_train_rls_grpo_is_the_core_one(tmp_path):
    train_grpo.main(grpo(tmp_path / "core", steps=1, batch_size=8))
    rl(tmp_path / "general", steps=1, batch_size=8)
    assert metrics(tmp_path / "core")[0]["gradient_norm"] > 0
    both = [weights(tmp_path / name / "model.pt") for name in ("core", "general")]
    torch.testing.assert_close(*both, atol=0, rtol=0)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_update_favours_the_better_reply(algorithm, model, scripted):
    settings = resolve(Settings, {"algorithm": algorithm, "group_size": 2})
    rollouts = [scripted("q", f"Answer: {n}[EOS]", noise_std=0.1) for n in (1, 2)]
    mask = torch.stack([rollout.mask for rollout in rollouts])
    rewards = torch.zeros(mask.shape)
    rewards[0, -1] = 1
    advantage, _ = train_rl.estimate(rewards, 0 * rewards, mask, settings)
    before = replay(model, rollouts).sum(dim=1)
    train_rl.backward(model, model, rollouts, advantage, [], settings)
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    gain = replay(model, rollouts).sum(dim=1) - before
    assert gain[0] > 0 > gain[1]


RESUMED = {
    "ppo": (rl, {"algorithm": "ppo", "kl_target": 1e-4, "epochs": 2, "entropy_weight": 0.01}),
    "mix": (rl, {"algorithm": "mix", "lora": 2, "noise_std": 0.1}),
    "dpo": (preference, {"data": PAIRS, "precompute": True, "lora": 2}),
    "bco": (preference, {"algorithm": "bco", "udm": True, "batch_size": 2}),
    "sft": (supervised, {"lora": 2, "predict_ahead": 2, "noise_std": 0.1}),
}


@pytest.mark.parametrize(("train", "given"), RESUMED.values(), ids=RESUMED)
def test_a_resumed_run_is_bit_identical(train, given, tmp_path, monkeypatch):
    train(tmp_path / "whole", **given)
    assert any(line["gradient_norm"] for line in metrics(tmp_path / "whole")[1:])
    stop_at(monkeypatch, 1, "SIGTERM")
    with pytest.raises(SystemExit):
        train(tmp_path / "broken", **given)
    train(tmp_path / "broken", resume=True, **given)
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize("algorithm", ["dpo", "bco"])
def test_preferences_open_a_margin_against_a_frozen_reference(algorithm, tmp_path, capsys):
    preference(tmp_path, algorithm=algorithm, data=PAIRS, steps=5)
    first, *_, last = (line["margin"] for line in metrics(tmp_path))
    assert abs(first) < 1e-4 and last > 0.1
    saved = checkpoint.read(tmp_path / "resume.pt")["training"]["parts"]["reference"]
    torch.testing.assert_close(saved, weights(SHIPPED_MODEL), atol=0, rtol=0)
    printed = capsys.readouterr().out
    assert "chosen_reward" in printed and "> Trim 50 by 8.\n[SYMPY]" in printed


def test_the_three_kinds_of_reference(tmp_path):
    other = str(ROOT / "models/sft_model.pt")
    preference(tmp_path / "live", data=PAIRS, reference=other)
    preference(tmp_path / "once", data=PAIRS, reference=other, precompute=True)
    live, once = ([line["loss"] for line in metrics(tmp_path / n)] for n in ("live", "once"))
    assert live == pytest.approx(once, abs=1e-4) and live[0] != pytest.approx(0.69315, abs=1e-4)
    row = {"prompt": "q", "chosen": "a", "rejected": "a", "ref_chosen_logps": -30}
    (tmp_path / "a.json").write_text(json.dumps(row | {"ref_rejected_logps": -10}), "utf-8")
    preference(tmp_path / "file", data=str(tmp_path / "a.json"))
    assert metrics(tmp_path / "file")[0]["margin"] == pytest.approx(2, abs=1e-3)


def test_the_prompt_classifier_tells_prompts_apart(model, tokenizer):
    rows = [
        Example(f"{text} {n}", completion="a") for text in ("add", "WHY NOT") for n in range(20)
    ]
    replies = [Reply(transcript.encode(row, tokenizer), "add" in row.prompt) for row in rows]
    classifier = PromptClassifier(model)
    classifier.fit(replies)
    assert (classifier.probability(replies) > 0.5).tolist() == [reply.good for reply in replies]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algorithm": "opmd", "clip": 0.2}, "--clip does nothing in opmd"),
        ({"lam": 0.9}, "--lam does nothing"),
        ({"algorithm": "dr-grpo", "kl": "k2"}, "--kl does nothing"),
        ({"expert_data": "a.jsonl"}, "--expert-data does nothing"),
        ({"expert_tasks": "stories"}, "--expert-tasks does nothing"),
        ({"kl_target": 0.1}, "needs --kl-as reward"),
        ({"group_size": 1}, "--group-size must be at least 2"),
        ({"dual_clip": 0.5}, "--dual-clip must be above 1"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        resolve(Settings, given)


def test_demonstrations_may_be_of_other_families_than_the_questions():
    given = {"algorithm": "mix", "tasks": "signs"}
    for more, expected in ({}, "signs"), ({"expert_tasks": "stories"}, "stories"):
        assert train_rl.expert_source(resolve(Settings, given | more)).tasks == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_printed_config_reads_back(algorithm, tmp_path):
    settings = resolve(Settings, {"algorithm": algorithm, "kl_weight": 0.5})
    (path := tmp_path / "config.json").write_text(settings.to_json(), encoding="utf-8-sig")
    assert resolve(Settings, {"config": str(path)}) == settings
    assert resolve(Settings, {"config": str(path), "steps": 7}).steps == 7


def test_a_runs_own_config_reads_but_never_overwrites(tmp_path):
    rl(tmp_path, algorithm="opmd", steps=1, overwrite=True)
    settings = resolve(Settings, {"config": str(tmp_path / "config.json")})
    assert (settings.policy_loss, settings.overwrite) == ("opmd", False)


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"stps": 1}', '{"steps": "1"}', '{"steps": true}', '{"algorithm": "x"}']
)
def test_a_bad_config_gets_a_message(text, tmp_path):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError):
        resolve(Settings, {"config": str(tmp_path / "a.json")})


def test_lora_changes_only_adapters_and_saves_a_plain_model(model, tmp_path):
    ids, start = (
        torch.randint(3, 100, (2, 9)),
        {k: v.clone() for k, v in model.state_dict().items()},
    )
    before, parts = model(ids)[0].detach(), lora.attach(model, 2)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(2):
        optimizer.zero_grad()
        model(ids)[0][:, :, 20].sum().backward()
        optimizer.step()
    assert all(adapter.b.any() for adapter in parts["adapters"])
    torch.testing.assert_close(parts["reference"](ids)[0], before)
    checkpoint.save(tmp_path / "model.pt", model)
    merged, _ = load(tmp_path / "model.pt")
    torch.testing.assert_close(merged(ids)[0], model(ids)[0])
    for name, weight in merged.state_dict().items():
        change = weight - start[name]
        assert torch.linalg.matrix_rank(change, 1e-5) <= 2 if change.ndim == 2 else not change.any()


def test_heads_never_look_across_a_tool_result(model, tokenizer):
    completion = "[SYMPY]1[CAPABILITY_STOP]1[CAPABILITY_STOP]ab"  # two runs of three tokens
    row = transcript.encode(Example("q", completion=completion), tokenizer)
    ids, mask = transcript.pad([row], model.device)
    states = read(model, ids[:, :-1]).detach().requires_grad_()
    AheadHeads(model, 2, 1.0)(states, ids, mask).backward()
    sources = tokenizer.decode(ids[:, :-1][states.grad.any(dim=2)])
    assert sources == "[REPLY][SYMPY][CAPABILITY_STOP]a"


def test_heads_with_no_weight_leave_sft_as_it_was(tmp_path):
    for name, heads, weight in (("plain", 0, 0.1), ("idle", 2, 0.0), ("used", 2, 0.1)):
        train_sft.main(sft(tmp_path / name, predict_ahead=heads, ahead_weight=weight))
    plain, idle, used = (weights(tmp_path / n / "model.pt") for n in ("plain", "idle", "used"))
    torch.testing.assert_close(plain, idle)
    assert not torch.allclose(plain["output.weight"], used["output.weight"])


def test_sft_noise_starts_at_the_reply(model, tokenizer):
    ids = torch.tensor([tokenizer.encode("[BOS]ab[REPLY]cd")])
    same = torch.isclose(
        read_noisily(model, ids, 0.5, torch.Generator()), read(model, ids), atol=1e-4
    )
    assert same.all(dim=2).tolist() == [[True] * 3 + [False] * 3]


def test_the_log_shows_the_last_epoch(tmp_path):
    rl(tmp_path, steps=1, batch_size=8, epochs=3, learning_rate=0.003)
    assert metrics(tmp_path)[0]["clipped"] > 0 and metrics(tmp_path)[0]["kl"] > 0


def test_whitening_counts_only_the_replies_that_are_replayed(tmp_path, monkeypatch):
    seen, backward = [], train_rl.backward
    monkeypatch.setattr(train_rl, "backward", lambda *given: seen.append(given) or backward(*given))
    rl(tmp_path, algorithm="reinforce++", steps=1, batch_size=8, max_len=80, noise_std=0.25)
    _, _, rollouts, advantage, *_ = seen[0]
    looping = torch.tensor([rollout.finish == "max_len" for rollout in rollouts])
    assert looping.any() and advantage.any() and abs(advantage[~looping].sum()) < 1e-2
