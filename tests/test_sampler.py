from tinyreasoner import InputError, Sampler, tasks, transcript
from tinyreasoner.model.memory import fill_gaps
from tinyreasoner.rewards import is_right
from tinyreasoner.sampling.batch import choose, throw_darts

import pytest
import torch


@pytest.mark.parametrize(
    ("reply", "answer", "refused"),
    [
        ("Answer: 4[EOS]", "4", False),
        ("So Answer:4 [EOS]", "4", False),
        ("Answer:[EOS]", "", False),
        ("Answer: 4 Answer: 5[EOS]", None, False),
        ("Sorry, I cannot work that out.[EOS]", None, True),
        ("Hm. Sorry, I can only do maths and define words.[EOS]", None, True),
        ("Sorry, I cannot find that word. xq[EOS]", None, False),
        ("[SYMPY]Sorry, I cannot find that word.[EOS]", None, False),
        ("Sorry.[EOS]", None, False),
        ("[EOS]", None, False),
    ],
)
def test_the_answer_follows_the_one_marker(scripted, reply, answer, refused):
    rollout = scripted("Answer: 9", reply)
    assert (rollout.answer, rollout.refused) == (answer, refused)


def test_a_generator_decides_everything(model, tokenizer):
    def texts(seed):
        generator = torch.Generator().manual_seed(seed)
        rollouts = Sampler(model, tokenizer).generate(["a", "bc"], 2, 30, 1, 0, 0.1, generator)
        return [rollout.text for rollout in rollouts]

    assert texts(0) == texts(0) != texts(1)
    assert [text[5] for text in texts(0)] == list("aabb")


@pytest.mark.parametrize(
    ("temperature", "top_k", "expected"),
    [(1, 0, [0.1, 0.3, 0.6]), (1, 2, [0, 1 / 3, 2 / 3]), (0.5, 0, [1 / 46, 9 / 46, 36 / 46])],
)
def test_tokens_are_drawn_with_the_right_frequencies(temperature, top_k, expected):
    logits = torch.tensor([0, 0, 0, 0.1, 0.3, 0.6]).log().expand(20000, -1)
    darts = throw_darts(len(logits), torch.Generator().manual_seed(0), logits.device)
    tokens, *_ = choose(logits, temperature, top_k, darts)
    assert (tokens.bincount() / 20000).tolist() == pytest.approx([0, 0, 0, *expected], abs=0.01)


def test_the_fronts(shipped):
    assert shipped.sample("[BOS]What is 2+3?", temperature=0).endswith("Answer: 5[EOS]")
    endless = shipped.sample("What is 2+3?", max_len=60, temperature=0, stop_at_eos=False)
    assert len(shipped.tokenizer.encode(endless)) == 60
    texts, log_probs, masks = shipped.grpo_rollout("What is 2+3?", num_rollouts=3, noise_std=0.1)
    assert len(texts) == 3 and [len(p) for p in log_probs] == [mask.sum() for mask in masks]
    assert shipped.generate([]) == []


@pytest.mark.parametrize(
    "options", [{"group_size": 0}, {"temperature": -1}, {"noise_std": float("nan")}, {"top_k": -1}]
)
def test_bad_options_are_refused(shipped, options):
    with pytest.raises(InputError, match=next(iter(options))):
        shipped.generate(["q"], **options)


def test_a_demonstration_has_the_mask_that_the_sampler_gives(tokenizer, scripted):
    for seed in range(8):
        example = tasks.generate(str(seed), {"stories": 1, "refusals": 1, "definitions": 1})
        pieces = example.completion.split("[CAPABILITY_STOP]")
        script = "".join(
            f"[CAPABILITY_STOP]{'_' * (len(piece) + 1)}" if index % 2 else piece
            for index, piece in enumerate(pieces)
        )
        rollout = scripted(example.prompt, script)
        assert transcript.encode(example, tokenizer) == (
            rollout.ids.tolist(),
            rollout.mask.tolist(),
        )
        assert is_right(rollout, example.answer)


def test_confidence_does_not_move_with_the_temperature(shipped):
    question = "prove that the square root of 2 is irrational"
    greedy, *cold = (
        shipped.generate([question], temperature=temperature, top_k=1)[0]
        for temperature in (0, 0.1, 3)
    )
    assert greedy.confidence == pytest.approx(float(greedy.log_probs.min().exp()))
    assert [reply.confidence for reply in cold] == pytest.approx([greedy.confidence] * 2)
    assert cold[0].log_probs.min() > greedy.log_probs.min() > cold[1].log_probs.min()


def test_a_rollout_takes_its_options_by_position(shipped):
    texts, _, masks = shipped.grpo_rollout("What is 2+3?", 2, 16, 0.0, 0.0)
    assert texts[0] == texts[1] and len(masks[0]) == 15


@pytest.mark.parametrize(
    ("kept", "order"),
    [([0, 1], [0, 1]), ([1, 2, 3], [3, 1, 2]), ([1, 4, 6], [6, 1, 4]), ([5], [5])],
)
def test_the_last_rows_fill_the_gaps(kept, order):
    assert fill_gaps(kept) == order
