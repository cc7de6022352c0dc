"""Forcing a prefix, reading hidden states, and storing rollouts."""

import json

from tinyreasoner import Example, InputError, Sampler, hidden_states, load_rollouts, save_rollouts
from tinyreasoner.model.reading import read
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.policy import reread
from tinyreasoner.run.display import explain

import pytest
import torch
from conftest import run_main
from test_invariants import assert_replays

QUESTION, STOP = "What is 6 times 7?", "[CAPABILITY_STOP]"


@pytest.mark.parametrize(
    ("prefix", "results", "answer", "chosen"),
    [
        ("[SYMPY]6", ["42"], "42", f"*7{STOP}Answer: 42[EOS]"),
        (f"[SYMPY]6+7{STOP}", ["13"], "13", "Answer: 13[EOS]"),
        (f"[SYMPY]6*7{STOP}99{STOP}", ["99"], "99", "Answer: 99[EOS]"),
        (f"[SYMPY]6*7{STOP}Answer: ", ["42"], "42", "42[EOS]"),
        (f"[SYMPY]6*7{STOP}Then: [SYMPY]42+1{STOP}", ["42", "43"], "43", "Answer: 43[EOS]"),
        (f"[SYMPY]1{STOP}Answer: 5{STOP}Answer: 7[EOS]", ["Answer: 5"], "7", ""),
    ],
)
def test_a_prefix_is_forced_with_mask_0(prefix, results, answer, chosen, shipped, tokenizer):
    rollouts = shipped.generate([QUESTION], 2, temperature=0, noise_std=0.01, prefix=prefix)
    for rollout in rollouts:
        assert ([call.result for call in rollout.calls], rollout.answer) == (results, answer)
        assert tokenizer.decode(rollout.ids[1:][rollout.mask]) == chosen
    assert_replays(shipped.model, rollouts)
    assert "prefix " in explain(shipped.model, tokenizer, rollouts[0], False)


def test_a_prefix_keeps_to_the_limits(shipped, capsys):
    (long,) = shipped.generate(["q"], max_len=10, prefix="x" * 50)
    (calls,) = shipped.generate(["q"], max_calls=1, prefix=f"[SYMPY]1{STOP}" * 2)
    assert (len(long.ids), long.finish, calls.finish) == (10, "max_len", "max_calls")
    assert_replays(shipped.model, [long, calls, *shipped.generate([QUESTION])])
    with pytest.raises(InputError, match="prefix"):
        shipped.generate(["q"], prefix="[REPLY]")
    run_main("sample.py", "--json", "--prefix", f"[SYMPY]6*7{STOP}99{STOP}", QUESTION)
    assert json.loads(capsys.readouterr().out)["answer"] == "99"


def test_hidden_states_are_those_that_the_model_acted_on(model, tokenizer):
    (noisy,) = Sampler(model, tokenizer).generate(["abc"], max_len=20, noise_std=0.3)
    quiet, met = hidden_states(model, noisy.text), hidden_states(model, noisy)
    assert quiet.shape == met.shape == (2, len(noisy.ids), 24)
    torch.testing.assert_close(model.norm(quiet[-1]), read(model, noisy.ids[None])[0])
    torch.testing.assert_close(model.norm(met[-1, :-1]), reread(model, [noisy])[1][0])
    assert torch.equal(quiet[:, :4], met[:, :4]) and not torch.allclose(quiet[0, 4], met[0, 4])


def test_rollouts_are_read_back_whole(shipped, tmp_path):
    questions = [Example(QUESTION, "42", info={"a": [1, 2.5]}), "x" * 600]
    rollouts = shipped.generate(questions, 2, temperature=0.7, noise_std=0.1)
    save_rollouts(path := tmp_path / "rollouts.pt", rollouts)
    for before, after in zip(rollouts, load_rollouts(path), strict=True):
        for name, value in vars(before).items():
            found = getattr(after, name)
            assert (
                torch.equal(found, value) if torch.is_tensor(value) else repr(found) == repr(value)
            )
    assert_replays(shipped.model, load_rollouts(path))

    rollouts[0].example = Example("q", info=tmp_path)
    with pytest.raises(InputError, match="plain data"):
        save_rollouts(path, rollouts)
    assert len(load_rollouts(path)) == 4
    with pytest.raises(InputError, match="no rollouts"):
        load_rollouts(SHIPPED_MODEL)
