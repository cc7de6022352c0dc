"""The sampler's fixed-shape step, on the CPU. A trace stands in for the CUDA graph.

Like a graph, a trace freezes every address, size and Python value, and refuses to read a tensor's.
"""

import itertools

from tinyreasoner import Sampler, replay
from tinyreasoner.kernels import trust
from tinyreasoner.model import lora
from tinyreasoner.sampling import graph
from tinyreasoner.sampling import sampler as sampler_module

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

PROMPTS = ["1+1", "a b c a b c", "What is it?"]
CHOICES = [{"temperature": 0}, {"noise_std": 0.3}, {"temperature": 0.7, "top_k": 5, "prefix": "ab"}]


@pytest.fixture
def traces(monkeypatch):
    made = []

    def trace(work, device):
        made.append(make_fx(lambda: work())())
        return made[-1]

    monkeypatch.setattr(graph, "record", trace)
    monkeypatch.setattr(trust, "RAN", {part: set() for part in trust.FAST})
    return made


def both_ways(sampler, prompts=PROMPTS, group_size=2, max_len=40, **options):
    """Rollouts by the fixed step, which must be those of the shrinking one."""

    def fixed(model, start):
        return sampler.graphs.batch_for(model, start) or shrinking(model, start)

    found, shrinking = [], sampler_module.ShrinkingBatch
    for batch in (shrinking, fixed):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sampler_module, "ShrinkingBatch", batch)
            generator, state = torch.Generator().manual_seed(1), torch.get_rng_state()
            found.append(
                sampler.generate(prompts, group_size, max_len, generator=generator, **options)
            )
            assert torch.equal(state, torch.get_rng_state())
    for plain, ours in zip(*found, strict=True):
        assert (ours.text, ours.calls, ours.finish) == (plain.text, plain.calls, plain.finish)
        torch.testing.assert_close(ours.log_probs, plain.log_probs, atol=1e-4, rtol=0)
    return found[1]


@pytest.mark.parametrize("options", CHOICES)
def test_it_writes_what_the_plain_step_writes(options, model, tokenizer, traces):
    sampler = Sampler(model, tokenizer)
    rollouts = both_ways(sampler, **options)
    both_ways(sampler, ["xy", "A longer one than any before."] * 2, **options)  # on used buffers
    assert len(traces) == 1 and trust.what_ran()["sampler_step"] == "CUDA graph"
    replayed = replay(model, rollouts)[0, : len(rollouts[0].mask)][rollouts[0].mask]
    torch.testing.assert_close(replayed, rollouts[0].log_probs, atol=1e-4, rtol=0)


def test_it_calls_tools_and_fills_all_its_room(shipped, traces):
    sampler, prompts = Sampler(shipped.model, shipped.tokenizer), ["What is 6 times 7?", "2+2"]
    assert [r.answer for r in both_ways(sampler, prompts, 1, 80, temperature=0)] == ["42", "4"]
    for max_len in (67, 68):  # on each side of a stride
        rollouts = both_ways(sampler, prompts, 1, max_len, temperature=0, stop_at_eos=False)
        assert len(rollouts[1].ids) == max_len
    assert len(traces) == 2


def test_it_reads_the_weights_as_they_are_now(model, tokenizer, traces):
    sampler = Sampler(model, tokenizer)

    def texts():
        return tuple(rollout.text for rollout in both_ways(sampler, max_len=24, temperature=0))

    seen = {texts()}
    model.output.weight.data = torch.randn_like(model.output.weight)  # at a new address
    seen.add(texts())
    for adapter in lora.attach(model, 2)["adapters"]:
        adapter.b.data.normal_(std=0.3)
    assert len(seen | {texts()}) == 3 and len(traces) == 1


@pytest.mark.parametrize("model", ["plain"], indirect=True)
def test_only_the_graphs_used_last_are_kept(model, tokenizer, traces):
    sampler = Sampler(model, tokenizer)
    for temperature in (1, 2, 3, 4, 1, 5, 1):
        both_ways(sampler, max_len=16, temperature=temperature)
    assert len(sampler.graphs.batches) == graph.MAX_GRAPHS == 4 and len(traces) == 5


@pytest.mark.parametrize("record", [lambda *_: 1 / 0, lambda *_: lambda: None])
@pytest.mark.parametrize("model", ["copy"], indirect=True)
def test_a_graph_that_fails_or_differs_is_given_up(
    record, model, tokenizer, traces, monkeypatch, capsys
):
    monkeypatch.setattr(graph, "record", record)
    sampler = Sampler(model, tokenizer)
    for temperature in (0, 1):
        both_ways(sampler, temperature=temperature)
    (line,) = capsys.readouterr().err.splitlines()
    assert "the sampler step runs in plain PyTorch" in line and not sampler.graphs.batches


def test_no_two_live_graphs_share_a_stream(monkeypatch):
    turns = itertools.cycle(range(graph.STREAMS))
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: next(turns))
    monkeypatch.setattr(graph, "GRAPH_ON", dict.fromkeys(set(range(graph.STREAMS)) - {7}))
    assert graph.free_stream("cuda") == 7
    graph.GRAPH_ON[7] = None
    with pytest.raises(RuntimeError, match="every stream"):
        graph.free_stream("cuda")
