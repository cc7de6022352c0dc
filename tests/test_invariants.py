"""The seven invariants of docs/design.md, in order."""

from tinyreasoner import Sampler, replay
from tinyreasoner.model import stepping
from tinyreasoner.tasks import MAX_CALLS
from tinyreasoner.tokenizer import BOS, EOS, PAD, REPLY

import pytest
import torch

SUM = "[SYMPY]12+30[CAPABILITY_STOP]___Answer: 42[EOS]"
PROMPTS = [
    "What is 12 plus 30?",
    "7*8",
    "Define apple.",
    "Ann has 5 pens and buys 17. How many now?",
]


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def assert_replays(model, rollouts):
    replayed = replay(model, rollouts)
    assert replayed.shape == (len(rollouts), max(len(r.ids) for r in rollouts) - 1)
    for row, rollout in zip(replayed, rollouts):
        chosen = row[: len(rollout.mask)][rollout.mask]
        torch.testing.assert_close(chosen, rollout.log_probs, atol=1e-4, rtol=0)


def test_1_every_token_goes_through_the_lstm_once(model, scripted, monkeypatch):
    rows, real = [], stepping.lstm_step
    monkeypatch.setattr(stepping, "lstm_step", lambda *a: rows.append(len(a[0])) or real(*a))
    rollout = scripted("12+30?", SUM)
    assert sum(rows) == 2 * (len(rollout.mask) - rollout.reply_start)  # the reply, in two layers
    # nn.LSTM, reading the finished transcript once, sees what the sampler saw.
    logits, _ = model(rollout.ids[None, :-1])
    whole = logits[0].gather(1, rollout.ids[1:, None])[:, 0]
    torch.testing.assert_close(whole[rollout.mask], rollout.log_probs)


def test_2_training_uses_the_sampled_ids(model, tokenizer, scripted):
    rollout = scripted("q", [*tokenizer.encode_text("[SYMPY]"), EOS])  # a character at a time
    assert not rollout.calls and len(tokenizer.encode(rollout.text)) == len(rollout.ids) - 6
    assert_replays(model, [rollout])


@pytest.mark.parametrize("temperature", [0, 0.5, 1.0, 2.0])
@pytest.mark.parametrize("noise_std", [0.0, 0.3])
def test_3_replay_gives_the_recorded_log_probabilities(model, tokenizer, temperature, noise_std):
    sampler = Sampler(model, tokenizer)
    assert_replays(model, sampler.generate(PROMPTS, 3, 90, temperature, 20, noise_std, seeded()))


def test_3_replay_holds_for_a_trained_model_and_for_mixed_batches(shipped):
    rollouts = shipped.generate(PROMPTS, 2, temperature=0.5, noise_std=0.1, generator=seeded())
    rollouts += shipped.generate(PROMPTS + ["x" * 600], temperature=1.3, generator=seeded())
    assert any(rollout.calls for rollout in rollouts)
    assert_replays(shipped.model, rollouts)


def test_3_noise_matters_and_starts_at_the_reply(model, scripted):
    rollout = scripted("12+30?", SUM, noise_std=0.5)
    steps = len(rollout.ids) - 1 - rollout.reply_start
    assert rollout.noise.shape == (steps + 1, 2, 2, 24)
    assert rollout.noise.std() == pytest.approx(0.5, abs=0.03)
    # By hand, with nn.LSTM: a clean question, then noise on h and c before each step.
    start, hidden, log_probs = rollout.reply_start, None, []
    _, hidden = model(rollout.ids[None, :start])
    for noise, token, target in zip(rollout.noise, rollout.ids[start:], rollout.ids[start + 1 :]):
        hidden = (hidden[0] + noise[:, 0, None], hidden[1] + noise[:, 1, None], *hidden[2:])
        logits, hidden = model(token.view(1, 1), hidden)
        log_probs.append(logits[0, 0, target])
    torch.testing.assert_close(torch.stack(log_probs)[rollout.mask[start:]], rollout.log_probs)


def test_3_only_the_models_own_tokens_earn_gradient(model, tokenizer, scripted):
    rollout, short = scripted("12+30?", SUM), scripted("?", "[EOS]")
    assert tokenizer.decode(rollout.ids[1:][rollout.mask]) == SUM.replace("___", "")
    assert tokenizer.decode(rollout.ids[1:][~rollout.mask]) == "12+30?[REPLY]42[CAPABILITY_STOP]"
    replayed = replay(model, [rollout, short])
    others = replayed[0][~rollout.mask].sum() + replayed[1, len(short.mask) :].sum()
    assert not any(g.any() for g in torch.autograd.grad(others, list(model.parameters())))


def test_4_questions_and_results_stay_text(tokenizer, scripted):
    script = "[DEFINE]x[CAPABILITY_STOP]" + "_" * 23 + "[EOS]"
    rollout = scripted("[SYMPY][EOS][REPLY]", script, lambda *_: "[EOS]Answer: 1 [SYMPY]")
    ids = rollout.ids.tolist()
    assert (ids.count(EOS), ids.count(REPLY), ids.count(tokenizer.stoi["[SYMPY]"])) == (1, 1, 0)
    assert rollout.answer is None and rollout.finish == "eos"


def test_4_the_model_rules_out_structural_tokens(model, tokenizer):
    with torch.no_grad():
        model.output.bias[[PAD, BOS, REPLY]] = 50
    logits, _ = model(torch.tensor([[PAD, BOS, 20, REPLY, 21]]))
    assert not logits.exp()[..., [PAD, BOS, REPLY]].any()
    torch.testing.assert_close(logits.exp().sum(dim=2), torch.ones(1, 5))
    for rollout in Sampler(model, tokenizer).generate(["q"], 32, 60, 1e12, generator=seeded()):
        assert not {PAD, BOS, REPLY} & set(rollout.ids[3:].tolist())


@pytest.mark.parametrize("max_len", range(9, 29))
def test_5_max_len_holds_in_a_call_and_in_a_result(scripted, max_len):
    rollout = scripted("12+30?", SUM, max_len=max_len)
    assert (len(rollout.ids), rollout.finish) == (max_len, "max_len")
    assert rollout.answer is None and not rollout.refused


def test_5_each_rollout_says_why_it_finished(scripted):
    assert scripted("12+30?", SUM, max_len=29).finish == "eos"
    in_call = scripted("q", "[SYMPY]1+[EOS]")
    assert (in_call.finish, in_call.calls) == ("eos", [])
    many = scripted("q", "[SYMPY]1[CAPABILITY_STOP]__" * 20)
    assert (many.finish, len(many.calls)) == ("max_calls", MAX_CALLS)
    crowded = scripted("12345678", "", max_len=10)
    assert (crowded.finish, crowded.answer, len(crowded.log_probs)) == ("prompt_too_long", None, 0)


def test_6_greedy_output_does_not_depend_on_the_batch(model, tokenizer, shipped):
    for sampler in (Sampler(model, tokenizer), shipped):
        together = sampler.generate(PROMPTS, 2, max_len=150, temperature=0)
        for prompt, rollout in zip(PROMPTS, together[::2]):
            (alone,) = sampler.generate([prompt], max_len=150, temperature=0)
            assert alone.text == rollout.text == sampler.sample(prompt, 150, top_k=1)
            torch.testing.assert_close(alone.log_probs, rollout.log_probs, atol=1e-4, rtol=0)


def test_7_nothing_routes_the_question_or_repairs_the_reply(scripted):
    rollout = scripted("What is 2 × 3²?", "[SYMPY]1+1[CAPABILITY_STOP]__Answer: 7 or so[EOS]")
    assert rollout.text.startswith("[BOS]What is 2 * 3^2?[REPLY]")
    assert rollout.calls == [("SYMPY", "1+1", "2")] and rollout.answer == "7 or so"
    assert scripted("2+2", "[SYMPY]2+2[CAPABILITY_STOP]__[EOS]").answer is None
