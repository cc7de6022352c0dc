"""What each speed-up buys over the plain way that it replaces: the table of docs/tour.md.

python benchmarks/speedups.py
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from tinyreasoner import Rollout, Sampler, load, reference, tasks
from tinyreasoner.model.reading import embed, predict, read, read_left_padded, read_stepwise
from tinyreasoner.model.stepping import predict_next, remember, stepper
from tinyreasoner.policy import choices
from tinyreasoner.run.batches import to_replay
from tinyreasoner.tokenizer import PAD

import torch
from timing import side_by_side
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

QUESTIONS, GROUP, NOISE = 16, 8, 0.1


def report(idea: str, plain: Callable[[], Any], fast: Callable[[], Any], share: float = 1) -> None:
    """`plain` may be given only a `share` of the work."""
    times = side_by_side({"plain": plain, "fast": fast}, rounds=5)
    before, after = 1000 * times["plain"] / share, 1000 * times["fast"]
    print(f"{idea:<34}{before:8.0f} ms ->{after:6.0f} ms{before / after:7.1f}x", flush=True)


def as_episode(rollout: Rollout) -> reference.Episode:
    ids, start = rollout.ids.tolist(), rollout.reply_start
    assert rollout.noise is not None
    reply = ids[start + 1 :], rollout.mask[start:].tolist()
    return reference.Episode(ids[:start], *reply, rollout.log_probs, rollout.noise[:-1].clone())


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model, tokenizer = load()
    sampler, mix = Sampler(model, tokenizer), tasks.parse_weights("problems")
    prompts = [tasks.generate(str(seed), mix).prompt for seed in range(QUESTIONS)]
    rollouts = sampler.generate(prompts, GROUP, noise_std=NOISE)
    episodes = list(map(as_episode, rollouts[::GROUP]))
    ids = pad_sequence([rollout.ids[:-1] for rollout in rollouts], batch_first=True)
    mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True)
    questions = [rollout.ids[: rollout.reply_start] for rollout in rollouts]
    asked = pad_sequence(questions, batch_first=True, padding_side="left")
    once = asked[::GROUP]

    def backward(found: Tensor) -> None:
        found.sum().backward()

    def replay_all() -> None:
        for rows in to_replay(rollouts, torch.ones(len(rollouts)), model.device):
            backward(choices(model, [rollouts[row] for row in rows])[0])

    report(
        "sample in a batch, all told",
        lambda: [reference.roll_out(model, p, e.noise) for p, e in zip(prompts, episodes)],
        lambda: sampler.generate(prompts, GROUP, noise_std=NOISE),
        share=1 / GROUP,
    )
    report(
        "replay in a batch, all told",
        lambda: backward(torch.cat([reference.replay(model, episode) for episode in episodes])),
        replay_all,
        share=len(episodes) / len(rollouts),
    )
    report(
        "predict only what was chosen",
        lambda: backward(model(ids)[0][mask]),
        lambda: backward(predict(model, ids, read(model, ids), mask)),
    )
    report(
        "torch's loop, with no noise",
        lambda: backward(read_stepwise(model, embed(model, ids))[0]),
        lambda: backward(read(model, ids)),
    )
    report(
        "read a question once",
        lambda: backward(read_left_padded(model, asked)[0]),
        lambda: backward(read_left_padded(model, once)[0]),
    )
    report(
        "torch's loop, padded on the left",
        lambda: backward(read_stepwise(model, embed(model, once, True), active=once.T != PAD)[0]),
        lambda: backward(read_left_padded(model, once)[0]),
    )

    with torch.inference_mode():
        tokens = ids[:, :30].T  # any thirty tokens will do
        (states, state), (_, hidden) = read_left_padded(model, asked), model(asked)

        def with_memory(group: int) -> None:
            step, memory = stepper(model), remember(model, asked[::group], states[::group], group)
            memory.grow(len(tokens))
            for at, token in enumerate(tokens):
                output, _ = step(token, state, None)
                predict_next(model, memory, token, output, torch.tensor([at]), at + 1)

        alone, shared = partial(with_memory, 1), partial(with_memory, GROUP)
        report("keep the keys", lambda: [model(t[:, None], hidden) for t in tokens], alone)
        report("keep a question's notes once", alone, shared)
        report(
            "a step of its own",
            lambda: [
                read_stepwise(model, model.embedding(token[:, None]), state) for token in tokens
            ],
            lambda: [step(token, state, None) for step in [stepper(model)] for token in tokens],
        )


if __name__ == "__main__":
    main()
