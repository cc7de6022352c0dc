"""Two real processes, on loopback."""

import json
import os
import socket
import subprocess
import sys

import train_sft
from tinyreasoner import InputError, load
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.run import distributed

import pytest
import torch
import train_rl
import two_ranks
from conftest import ROOT
from torch.nn.utils import parameters_to_vector


def torchrun(script, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    words = [*launcher, "--master-addr", "127.0.0.1", "--master-port", port, script, *arguments]
    env = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    env["USE_LIBUV"] = "0"  # torch for Windows lacks it
    result = subprocess.run(list(map(str, words)), env=env, capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr.decode()
    return result.stderr.decode()


def lines(folder):
    return list(map(json.loads, (folder / "metrics.jsonl").read_text("utf-8").splitlines()))


def test_two_ranks_give_the_gradient_and_the_update_of_one_with_twice_the_batch(tmp_path):
    torchrun(two_ranks.__file__, tmp_path)
    two_ranks.train(str(tmp_path / "one"), batch_size=4)
    start, one, two = (
        parameters_to_vector(load(path)[0].parameters())
        for path in (SHIPPED_MODEL, tmp_path / "one/model.pt", tmp_path / "two/model.pt")
    )
    assert (two - one).norm() < 0.02 * (one - start).norm()

    ranks = [torch.load(tmp_path / f"{rank}.pt", weights_only=False) for rank in (0, 1)]
    examples, rollouts, advantages, gradients = zip(*ranks)
    assert not set(examples[0]) & set(examples[1])
    assert not torch.equal(rollouts[0][0].noise[0], rollouts[1][0].noise[0])
    assert len({sum(len(rollout.log_probs) for rollout in own) for own in rollouts}) == 2
    for own, questions in zip(rollouts, examples):  # each rank has whole groups
        assert all(r.text.startswith("[BOS]" + questions[i // 2].prompt) for i, r in enumerate(own))

    alone = two_ranks.gradients(sum(examples, []), sum(rollouts, []), torch.cat(advantages, dim=1))
    torch.testing.assert_close(*gradients, atol=0, rtol=0)
    for shared, expected in zip(gradients[0], alone, strict=True):
        assert (shared - expected).norm() < 1e-2 * expected.norm()


def test_sft_on_two_ranks_is_sft_with_twice_the_batch(tmp_path):
    flags = ["--steps", 3, "--wordings", "basic", "--device", "cpu", "--batch-size", 4]
    said = torchrun(ROOT / "train_sft.py", *flags, "--out", tmp_path / "two")
    assert said.count("saved step") == 1  # only rank 0 writes
    one = tmp_path / "one"
    train_sft.main(
        train_sft.Settings(out=str(one), steps=3, wordings="basic", device="cpu", batch_size=8)
    )
    norms = [[line["gradient_norm"] for line in lines(out)] for out in (one, tmp_path / "two")]
    assert norms[0] == pytest.approx(norms[1], rel=1e-3)


def test_grpo_on_two_ranks(tmp_path):
    flags = ["--steps", 3, "--batch-size", 1, "--init", SHIPPED_MODEL, "--device", "cpu"]
    torchrun(ROOT / "train_grpo.py", *flags, "--out", tmp_path)
    assert [line["step"] for line in lines(tmp_path)] == [1, 2, 3]


def test_two_ranks_rehearse_as_one_with_twice_the_batch(tmp_path):
    # Ranks sample other replies than one process would, so only the demonstrations count here.
    shared = {"steps": 2, "group_size": 2, "expert_weight": 1, "expert_ratio": 0.5}
    shared |= {"kl_weight": 0, "init": str(SHIPPED_MODEL), "tasks": "stories", "device": "cpu"}
    (recipe := tmp_path / "recipe.json").write_text(json.dumps(shared), "utf-8")
    one, two = tmp_path / "one", tmp_path / "two"
    torchrun(ROOT / "experiments/train_rl.py", "--config", recipe, "--batch-size", 2, "--out", two)
    train_rl.main(train_rl.Settings(out=str(one), batch_size=4, **shared))
    norms = [[line["gradient_norm"] for line in lines(out)] for out in (one, two)]
    assert norms[0] == pytest.approx(norms[1], rel=1e-2)


@pytest.mark.parametrize(
    "setting", [{"advantage": "gae"}, {"advantage": "reinforce++-baseline"}, {"kl_target": 0.1}]
)
def test_what_spans_a_batch_is_refused_on_two_ranks(setting, tmp_path, monkeypatch):
    monkeypatch.setattr(distributed, "world_size", lambda: 2)
    with pytest.raises(InputError, match="one process"):
        train_rl.main(train_rl.Settings(out=str(tmp_path), device="cpu", **setting))
