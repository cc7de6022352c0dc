"""Our objectives against those of verl, Trinity-RFT and TRL, in the file TINYREASONER_VECTORS."""

import json
import os
from pathlib import Path

import pytest
import torch
from algorithms import advantages, kl, losses, preference_losses

PATH = os.environ.get("TINYREASONER_VECTORS")
VECTORS = json.loads(Path(PATH).read_bytes()) if PATH else {"cases": []}
CASES = [case for case in VECTORS["cases"] if "variant" not in case]
FLAGS = "mask", "expert", "label"


def tensors(inputs):
    return {
        name: torch.tensor(value, dtype=torch.bool if name in FLAGS else torch.float64)
        for name, value in inputs.items()
        if isinstance(value, list) and name != "steps"
    }


def by_group(function, rewards, group):
    """Ours take groups of one size, so groups of several sizes go one at a time."""
    rows = [(group == name).nonzero()[:, 0] for name in group.unique()]
    found = torch.zeros_like(rewards)
    for batch in [torch.stack(rows)] if len(set(map(len, rows))) == 1 else [r[None] for r in rows]:
        found[batch] = function(rewards[batch])
    return found


def group_advantage(objective, x, p):
    def function(rewards):
        if objective == "grpo":
            return advantages.standardized(rewards, p.get("std") == "batch", p["eps"])
        if p.get("baseline") == "logavgexp":
            return advantages.log_avg_exp(rewards, p["tau"])
        return (advantages.leave_one_out if objective == "rloo" else advantages.centred)(rewards)

    return by_group(function, x["reward"], x["group"])


def bco_steps(inputs, p):
    shift = preference_losses.RewardShift()
    for step in inputs["steps"]:
        x = tensors(step)
        rewards = p["beta"] * (x["logp"].requires_grad_() - x["ref_logp"])
        if step["train"]:
            shift.add(rewards)
        weights = torch.ones_like(rewards)
        if p["udm"]:
            weights = preference_losses.matching_weights(x["p_desirable"])
        loss = preference_losses.bco_loss(rewards, x["label"], shift(), weights)
        found = {"delta": shift(), "undesirable_weight": weights[~x["label"]]}
        yield found | with_gradient(loss, x["logp"])


def with_gradient(loss, variable):
    return {"loss": loss, "grad": torch.autograd.grad(loss, variable)[0]}


def compute(objective, inputs, p):
    x, estimate = tensors(inputs), p.get("kl", "").replace("_", "-")
    mask, mode = x.get("mask"), (p.get("agg"), p.get("norm", 1))
    match objective:
        case "grpo" | "dr_grpo" | "rloo" | "opmd_advantage":
            return {"advantage": group_advantage(objective, x, p)}
        case "gae":
            found = advantages.gae(x["token_reward"], x["value"], mask, p["gamma"], p["lam"])
            return dict(zip(("advantage", "returns"), found))
        case "reinforce_pp":
            found = advantages.reinforce_pp(x["token_reward"], mask, p["gamma"])
            return dict(zip(("advantage", "returns"), found))
        case "reinforce_pp_baseline":
            centred = by_group(advantages.centred, x["token_reward"].sum(dim=1), x["group"])
            return {"advantage": advantages.whiten(centred[:, None] * mask, mask)}
        case "value_loss":
            new = x["new_value"].requires_grad_()
            errors = losses.value_loss(new, x["value"], x["target"], p["clip"])
            return with_gradient(losses.aggregate(errors, mask, *mode), new)
        case "aggregate":
            return {"loss": losses.aggregate(x["x"], mask, *mode)}
        case "kl":
            return {"kl": kl.ESTIMATES[estimate](x["logp"], x["ref_logp"])}
        case "kl_reward":
            logs = x["old_logp"], x["ref_logp"]
            found = kl.penalized(x["score"], *logs, mask, estimate, p["kl_coef"])
            return dict(zip(("token_reward", "measured_kl"), found))
        case "adaptive_kl":
            weights = [p["kl_coef"]]
            for measured, rows in zip(inputs["measured_kl"], inputs["n"]):
                weights.append(kl.adapted(weights[-1], measured, p["target"], rows, p["horizon"]))
            return {"kl_coef_after": weights[1:]}
        case "entropy":
            each = losses.entropy(x["logits"].requires_grad_())
            found = with_gradient(losses.aggregate(each, mask, *mode), x["logits"])
            return found | {"token_entropy": each, "mean_entropy": found["loss"]}
        case "bco":
            return {"steps": list(bco_steps(inputs, p))}

    new, found = x["logp"].requires_grad_(), {}
    old = new.detach() if p.get("old_is_detached_logp") else x.get("old_logp")
    if objective == "dpo":
        rewards = p["beta"] * (new - x["ref_logp"]).where(mask, 0).sum(dim=1)
        loss = preference_losses.dpo_loss(rewards[::2], rewards[1::2], p["label_smoothing"])
        return with_gradient(loss, new)
    if objective == "sft":
        return with_gradient(losses.sft_loss(new, mask, *mode), new)
    gain = x["token_advantage"] if p.get("use_token_advantage") else x["advantage"][:, None]
    if objective == "opmd_loss":
        terms = losses.opmd_loss(new, gain, p["tau"])
    elif objective == "kl_loss":
        terms = 0
    else:
        assert objective in ("ppo", "mix")
        clips = p["clip_low"], p["clip_high"], p["dual_clip"] or 0
        terms, held = losses.clipped_loss(new, old, gain, *clips)
        found["clip_fraction"] = held[mask].double().mean()
    if estimate:
        ratio_from = old if p.get("kl_times_ratio") else None
        terms = terms + p["kl_coef"] * kl.kl_loss(estimate, new, x["ref_logp"], ratio_from)
    if objective == "mix":
        expert = x["expert"][:, None]
        loss = (1 - p["mu"]) * losses.aggregate(terms, mask & ~expert, *mode)
        return with_gradient(loss + p["mu"] * losses.sft_loss(new, mask & expert, *mode), new)
    return found | with_gradient(losses.aggregate(terms, mask, *mode), new)


def check(found, expected, atol):
    for name, value in expected.items():
        if name == "steps":
            for found_step, step in zip(found[name], value, strict=True):
                check(found_step, step, atol)
        else:
            pair = (torch.as_tensor(v, dtype=torch.float64) for v in (found[name], value))
            torch.testing.assert_close(*pair, atol=atol, rtol=1e-9)


@pytest.mark.skipif(not PATH, reason="set TINYREASONER_VECTORS to a file of reference values")
@pytest.mark.parametrize("case", CASES if PATH else [{"id": "none"}], ids=lambda case: case["id"])
def test_matches_the_big_frameworks(case):
    found = compute(case["objective"], VECTORS["inputs"][case["input"]], case["params"])
    check(found, case["expected"], case["atol"])
