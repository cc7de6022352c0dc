import math

from tinyreasoner import objectives

import pytest
import torch


def test_group_advantages():
    rewards = torch.tensor([[1, 0, 0, 0], [0.1, 0.1, 0.1, 0.1]])  # mean 0.25, deviation 0.5
    untied, tied = objectives.group_advantages(rewards).tolist()
    assert untied == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=1e-5) and tied == [0, 0, 0, 0]


def test_the_clip_stops_only_moves_in_the_rewarded_direction():
    new = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.0]).log().requires_grad_()
    advantages = torch.tensor([1.0, -1.0, 1.0, -1.0, 2.0])
    loss = objectives.clipped_policy_loss(new, torch.zeros(5), advantages, clip=0.2)
    loss.sum().backward()
    assert loss.tolist() == pytest.approx([-1.2, 1.5, -0.5, 0.8, -2.0])
    assert new.grad.tolist() == pytest.approx([0, 1.5, -0.5, 0, -2.0])


def test_kl_estimate():
    kl = objectives.kl_estimate(torch.tensor([0, math.log(2), -100]), torch.zeros(3))
    assert kl.tolist() == pytest.approx([0, math.log(2) - 0.5, 10])


def test_smoothing_leaves_out_tokens_that_are_ruled_out():
    log_probs = torch.tensor([[0, 0, 0, 0.8, 0.2]]).log()
    loss = objectives.smoothed_cross_entropy(log_probs, torch.tensor([3]), smoothing=0.1)
    assert loss.item() == pytest.approx(-0.95 * math.log(0.8) - 0.05 * math.log(0.2))
