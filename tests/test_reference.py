"""The tuned sampler, replay and gradients equal those of reference.py."""

import copy
import random
import re

import train_grpo
import train_sft
from tinyreasoner import Sampler, reference, replay, transcript
from tinyreasoner.objectives import group_advantages

import pytest
import torch

PROMPTS = ["What is 12 plus 30?", "Define apple.", "Ann has 5 pens and buys 17. How many now?"]


def noise_of(rollout, model):
    steps = len(rollout.ids) - rollout.reply_start - 1
    quiet = torch.zeros(steps, model.lstm.num_layers, 2, model.lstm.hidden_size)
    return quiet if rollout.noise is None else rollout.noise[:steps].clone()


def as_episode(rollout, model):
    ids, start = rollout.ids.tolist(), rollout.reply_start
    reply = ids[start + 1 :], rollout.mask[start:].tolist()
    return reference.Episode(ids[:start], *reply, rollout.log_probs, noise_of(rollout, model))


def gradient(model):
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def assert_same_gradient(plain, tuned):
    torch.nn.utils.clip_grad_norm_(tuned.parameters(), 1.0)
    assert gradient(plain).norm() > 1e-3
    assert (gradient(tuned) - gradient(plain)).norm() < 1e-3 * gradient(plain).norm()


@pytest.mark.parametrize("noise_std", [0, 0.15])
def test_the_sampler_and_the_replay(noise_std, model, tokenizer, shipped):
    for sampler in (Sampler(model, tokenizer), shipped):
        generator = torch.Generator().manual_seed(0)
        rollouts = sampler.generate(PROMPTS, 1, 100, 0, noise_std=noise_std, generator=generator)
        for rollout, replayed in zip(rollouts, replay(sampler.model, rollouts)):
            tuned = as_episode(rollout, sampler.model)
            prompt = rollout.example.prompt
            plain = reference.roll_out(sampler.model, prompt, tuned.noise, torch.argmax)
            assert plain[:3] == tuned[:3]
            chosen = replayed[: len(rollout.mask)][rollout.mask]
            for found in (rollout.log_probs, chosen, reference.replay(sampler.model, plain)):
                torch.testing.assert_close(found, plain.log_probs, atol=1e-4, rtol=0)
    assert all(rollout.calls for rollout in rollouts)


def test_the_gradient_of_sft(model, tokenizer):
    random.seed(0)
    examples, tuned = [reference.make_example() for _ in range(4)], copy.deepcopy(model)
    loss = reference.sft_step(model, torch.optim.SGD(model.parameters(), 0), examples)
    rows = [transcript.encode(example, tokenizer) for example in examples]
    found, _ = train_sft.backward(tuned, rows, train_sft.Settings(label_smoothing=0), None)
    assert found == pytest.approx(loss, abs=1e-5)
    assert_same_gradient(model, tuned)


@pytest.mark.parametrize("noise_std", [0, 0.2])
def test_the_gradient_of_grpo(noise_std, model, scripted):
    scripts = (
        "[SYMPY]1+2[CAPABILITY_STOP]__Answer: 3[EOS]",
        "Answer: 4[EOS]",
        "Answer: 4[EOS]",
        "x" * 40,
    )
    rollouts = [scripted("1+2?", script, noise_std=noise_std, max_len=30) for script in scripts]
    group = [as_episode(rollout, model) for rollout in rollouts]
    rewards = torch.tensor([reference.reward(episode, "3") for episode in group])
    assert rewards.tolist() == [1, 0, 0, 0] and rollouts[-1].finish == "max_len"
    start, tuned = copy.deepcopy(model).requires_grad_(False), copy.deepcopy(model)
    torch.manual_seed(0)
    start.output.weight.add_(0.15 * torch.randn_like(start.output.weight))  # so that KL counts
    for episode in group:  # but stays under the cap, which the reference lacks
        assert (reference.replay(start, episode) - episode.log_probs).max() < 2.5

    reference.grpo_step(model, start, torch.optim.SGD(model.parameters(), 0), group, rewards)
    advantages = group_advantages(rewards[None])[0]
    train_grpo.backward(tuned, start, rollouts, advantages, train_grpo.Settings())
    assert_same_gradient(model, tuned)


def test_a_tied_group_teaches_nothing(model, scripted):
    group = [as_episode(scripted("q", f"{n}[EOS]"), model) for n in (1, 2)]
    before = copy.deepcopy(model.state_dict())
    reference.grpo_step(model, model, torch.optim.Adam(model.parameters()), group, torch.ones(2))
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_grpo_beats_the_teacher_that_sft_imitated(capsys):
    reference.main(seed=0)
    shares = list(map(int, re.findall(r"(\d+)% right", capsys.readouterr().out)))
    assert shares[0] < 90 < shares[-1]  # the teacher is right two times in three
