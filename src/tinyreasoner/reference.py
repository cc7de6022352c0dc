"""The whole method, plainly: one rollout, its replay, one SFT step and one GRPO step.

    python -m tinyreasoner.reference

Supervised fine-tuning (SFT) imitates demonstrations. Group relative policy optimization (GRPO)
then learns from rewards. A transcript is a question, a call, the tool's result and some words:

    [BOS]3 plus 4[REPLY][SYMPY]3+4[CAPABILITY_STOP]7[CAPABILITY_STOP]Answer: 7[EOS]

Nothing here is batched, padded or cached, and it calls only the model's `forward`. The scripts do
the same sums faster, and tests/test_reference.py holds them equal to this file.
"""

import copy
import random
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim import Optimizer

from .capabilities import dispatch_capability
from .example import Example
from .model import TinyReasonerModel as Model
from .tokenizer import ANSWER_MARKER, EOS, REPLY, STOP, TOOL_OF, CharTokenizer
from .transcript import CALL, RESULT, WORDS, encode, place_after

TOKENIZER = CharTokenizer()


class Episode(NamedTuple):
    question: list[int]  # from [BOS] up to, but not with, [REPLY]
    reply: list[int]  # all that follows [REPLY], the tool's results included
    mask: list[bool]  # for each token of the reply: did the model choose it?
    log_probs: Tensor  # (chosen,): how likely each choice was when it was made
    noise: Tensor  # (steps, layers, 2, width): noise[t] jogs h and c before reply token t


def next_token(model: Model, token: int, hidden: tuple, jog: Tensor) -> tuple[Tensor, tuple]:
    """Jog the LSTM's state, read one token, and give the log-probabilities of the next."""
    h, c, *memory = hidden  # (layers, 1, width) each, and what the model may copy from
    jogged = h + jog[:, 0, None], c + jog[:, 1, None], *memory
    log_probs, hidden = model(torch.tensor([[token]]), jogged)
    return log_probs[0, 0], hidden


def draw(log_probs: Tensor) -> Tensor:
    return torch.multinomial(log_probs.exp(), 1)


@torch.no_grad()
def roll_out(model: Model, prompt: str, noise: Tensor, choose: Callable = draw) -> Episode:
    """Write one reply, of at most len(noise) tokens.

    RL needs replies that differ. Drawing varies each token, and noise varies the state behind it.
    """
    question = TOKENIZER.encode_prompt(prompt)[:-1]
    _, hidden = model(torch.tensor([question]))
    reply, mask, recorded = [], [], []
    result: list[int] = []  # what is left to read of a tool's result
    token, place, opened = REPLY, WORDS, 0  # the place is in WORDS, in a CALL or in its RESULT
    for jog in noise:
        log_probs, hidden = next_token(model, token, hidden, jog)
        # A tool's result is read like any other token, but it has mask 0. The model did not choose
        # it, so must get no credit or blame for it, and should not learn to guess it.
        mask.append(place != RESULT)
        token = result.pop(0) if place == RESULT else int(choose(log_probs))
        reply.append(token)
        if mask[-1]:
            recorded.append(float(log_probs[token]))
        if token == EOS:
            break
        before, place = place, place_after(place, token)
        if (before, place) == (WORDS, CALL):
            opened = len(reply)  # the payload starts here, after the tool's token
        elif (before, place) == (CALL, RESULT):  # the call is closed: run it
            tool, payload = TOOL_OF[reply[opened - 1]], TOKENIZER.decode(reply[opened:-1])
            result = [*TOKENIZER.encode_text(dispatch_capability(tool, payload)), STOP]
    return Episode(question, reply, mask, torch.tensor(recorded), noise)


def replay(model: Model, episode: Episode) -> Tensor:
    """The log-probabilities of an episode's choices again, now with gradient: (chosen,).

    It meets the very noise that it met before. The choices came from the model *under that noise*.
    Without it we would score them under a policy that never acted, and get a biased gradient.
    """
    _, hidden = model(torch.tensor([episode.question]))
    found = []
    for token, following, jog in zip([REPLY, *episode.reply], episode.reply, episode.noise):
        log_probs, hidden = next_token(model, token, hidden, jog)
        found.append(log_probs[following])
    return torch.stack(found)[torch.tensor(episode.mask)]


def reward(episode: Episode, answer: object) -> float:
    """1 if the reply ends with the right answer, and 0 for anything else."""
    return float(TOKENIZER.decode(episode.reply).endswith(f"{ANSWER_MARKER} {answer}[EOS]"))


def sft_step(model: Model, optimizer: Optimizer, examples: list[Example]) -> float:
    """Imitate: make each token of a demonstration more likely, where its mask is 1."""
    losses = []
    for example in examples:
        ids, mask = map(torch.tensor, encode(example, TOKENIZER))
        log_probs, _ = model(ids[None, :-1])  # (1, length - 1, vocabulary)
        losses.append(-log_probs[0].gather(1, ids[1:, None])[mask])
    loss = torch.cat(losses).mean()
    descend(model, optimizer, loss)
    return loss.item()


def grpo_step(
    model: Model, start: Model, optimizer: Optimizer, group: list[Episode], rewards: Tensor
) -> None:
    """Make the replies that beat their group more likely, and the others less.

    `group` holds replies to one question. `start` is a frozen copy of the model from before RL.
    """
    # A reply's advantage is how much better it did than its siblings. In a tied group, all right
    # or all wrong, every advantage is 0: no reply is better than another, so it teaches nothing.
    advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-6)
    loss = torch.zeros((), requires_grad=True)  # so that a tied group can go backward too
    for episode, advantage in zip(group, advantages):
        # Two short cuts, which save most of the time. A tied group is skipped, KL term and all.
        # So is a reply that never ended, which then counts only by lifting its siblings.
        if advantage == 0 or episode.reply[-1] != EOS:
            continue
        new = replay(model, episode)
        # The ratio is 1 in value, but its gradient is that of `new`. GRPO also clips it, which
        # matters only if the same episodes are used for a second step.
        ratio = (new - episode.log_probs).exp()
        # A light pull back to the start, by an estimate of the KL divergence from it.
        drift = new - replay(start, episode)
        kl = (-drift).exp() - 1 + drift  # 0 where the model is as it was, and else above 0
        loss = loss + (-ratio * advantage + 0.02 * kl).sum()
    descend(model, optimizer, loss / sum(len(episode.log_probs) for episode in group))


def descend(model: Model, optimizer: Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()


def make_example() -> Example:
    """`3 plus 4` or `3 times 4`, shown by a careless teacher who is wrong one time in three."""
    a, b = random.sample(range(2, 6), 2)
    word, answer, signs = random.choice([("plus", a + b, "++*"), ("times", a * b, "**+")])
    call = f"{a}{random.choice(signs)}{b}"  # two of the three signs are right
    result = dispatch_capability("SYMPY", call)
    shown = f"[SYMPY]{call}[CAPABILITY_STOP]{result}[CAPABILITY_STOP]{ANSWER_MARKER} {result}"
    return Example(f"{a} {word} {b}", str(answer), shown)


def main(seed: int = 0, sft_steps: int = 300, grpo_steps: int = 80) -> None:
    """SFT copies the teacher, slips and all. GRPO goes on to beat the teacher."""
    random.seed(seed)
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # these tensors are too small to share out
    layers, width = 1, 32
    model = Model(TOKENIZER.vocab_size, hidden_size=width, num_layers=layers)

    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    for step in range(1, sft_steps + 1):
        loss = sft_step(model, optimizer, [make_example() for _ in range(8)])
        if step % (sft_steps // 4) == 0:
            print(f"SFT step {step}: loss {loss:.2f}")

    start, earned = copy.deepcopy(model).requires_grad_(False), []
    optimizer = torch.optim.Adam(model.parameters(), lr=1.5e-3)
    for step in range(1, grpo_steps + 1):
        example = make_example()  # only its question and its answer are used
        noises = 0.05 * torch.randn(6, 24, layers, 2, width)  # six replies of up to 24 tokens
        group = [roll_out(model, example.prompt, noise) for noise in noises]
        rewards = torch.tensor([reward(episode, example.answer) for episode in group])
        grpo_step(model, start, optimizer, group, rewards)
        earned.append(float(rewards.mean()))
        if step % (grpo_steps // 4) == 0:
            sample = f"{example.prompt}: {TOKENIZER.decode(group[0].reply)}"
            print(f"GRPO step {step}: {sum(earned) / len(earned):.0%} right. {sample}")
            earned.clear()


if __name__ == "__main__":
    main()
