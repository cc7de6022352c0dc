"""Each function of experiments/algorithms/, on a case worked by hand."""

import math

import pytest
import torch
from algorithms import advantages, kl, losses, preference_losses
from torch import tensor

MASK = tensor([[True, False, True], [True, False, False]])


def close(found, expected):
    torch.testing.assert_close(found, tensor(expected, dtype=found.dtype), atol=1e-5, rtol=0)


def test_group_advantages():
    rewards = tensor([[1.0, 0, 0, 0]])  # mean 1/4, deviation 1/2
    close(advantages.centred(rewards), [[0.75, -0.25, -0.25, -0.25]])
    close(advantages.standardized(rewards), [[1.5, -0.5, -0.5, -0.5]])
    close(advantages.leave_one_out(rewards), [[1, -1 / 3, -1 / 3, -1 / 3]])
    close(advantages.log_avg_exp(rewards, 1e-6), [[0, -1, -1, -1]])
    baseline = math.log((math.e + 3) / 4)
    close(advantages.log_avg_exp(rewards, 1)[:, 0], [1 - baseline])
    close(advantages.standardized(tensor([[2.0, 0], [0, 0]]), over_batch=True), [[1, -1], [0, 0]])


@pytest.mark.parametrize("size", [1, 3])
def test_tied_groups_give_exact_zeros(size):
    rewards = torch.full((2, size), 0.1)
    for function in (advantages.centred, advantages.standardized, advantages.leave_one_out):
        assert not function(rewards).any()
    assert not advantages.log_avg_exp(rewards, 0.3).any()


def test_a_tool_result_costs_no_discount_and_its_value_is_never_read():
    rewards, values = tensor([[0.0, 0, 1], [2, 0, 0]]), tensor([[0.5, math.nan, 0.25], [1, 9, 9]])
    # a2 = 1 - 1/4; a1 = 0 + 1/8 - 1/2 + a2 / 4
    close(advantages.gae(rewards, values, MASK, 0.5, 0.5)[1], [[0.3125, 0, 1], [2, 0, 0]])
    close(advantages.reinforce_pp(rewards, MASK, 0.5)[1], [[0.5, 0, 1], [2, 0, 0]])
    close(advantages.whiten(tensor([[1.0, 9, 2], [3, 9, 9]]), MASK), [[-1, 0, 0], [1, 0, 0]])


@pytest.mark.parametrize(("mode", "expected"), [*zip(losses.AGGREGATIONS, [4, 6, 5, 0.6])])
def test_aggregations(mode, expected):
    x = tensor([[1.0, math.inf, 3], [8, math.nan, 0]])
    close(losses.aggregate(x, MASK, mode, 10), expected)
    close(losses.aggregate(x, MASK & False, mode, 10), 0)


def test_policy_losses():
    new, gain = tensor([2.0, 0.5, 5, 0.5]).log(), tensor([1.0, 1, -1, -1])
    loss, held = losses.clipped_loss(new, 0 * new, gain, 0.2, 0.3, dual=3)
    close(loss, [-1.3, -0.5, 3, 0.8])
    assert held.tolist() == [True, False, False, True]
    close(losses.opmd_loss(tensor(-3.0), tensor(2.0), tau=0.5), 4)
    close(losses.value_loss(tensor([1.0, 1]), tensor(0.0), tensor([1.0, 0]), 0.5), [0.125, 0.5])


def test_entropy_leaves_out_what_is_ruled_out():
    logits = tensor([0.0, 0, -math.inf], requires_grad=True)
    close(found := losses.entropy(logits), math.log(2))
    close(torch.autograd.grad(found, logits)[0], [0, 0, 0])


def test_kl():
    found = [function(tensor(-3.0), tensor(-1.0)) for function in kl.ESTIMATES.values()]
    close(torch.stack(found), [-2, 2, math.e**2 - 3, math.e**2 - 3, 2])
    old = tensor([[-1.0, 9, -3], [-4, 9, 9]])
    rewards, measured = kl.penalized(torch.zeros(2, 3), old, 0 * old, MASK, "abs", 0.5)
    close(rewards, [[-0.5, 0, -1.5], [-2, 0, 0]])
    assert measured == 3 and kl.adapted(1, 5, 0.1, rows=50, horizon=100) == pytest.approx(1.1)


def test_preference_losses():
    margin = tensor([math.log(3)])  # whose sigmoid is 3/4
    close(preference_losses.dpo_loss(margin, 0 * margin, 0.5), -math.log(3 / 16) / 2)
    loss = preference_losses.bco_loss(1 + margin.repeat(2), tensor([True, False]), tensor(1.0), 2)
    close(loss, -(math.log(3 / 4) + 2 * math.log(1 / 4)) / 2)
    close(preference_losses.matching_weights(tensor([0.1, 0.75, 1])), [0.5, 3, 10])
    shift = preference_losses.RewardShift()
    for rewards in ([1.0, 2, 3], [6.0]):
        shift.add(tensor(rewards))
    close(shift(), 3)
