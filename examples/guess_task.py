"""A task with a secret: guess a letter, with a tool that says higher or lower."""

from collections.abc import Callable
from string import ascii_lowercase as LETTERS

from tinyreasoner import Example, Task
from tinyreasoner.tasks import FAMILIES
from tinyreasoner.tasks.reply import Reply
from tinyreasoner.tasks.writer import Writer


def tools(example: Example) -> dict[str, Callable[[str], str]]:
    """Called once for each rollout, so whatever is defined here is that rollout's own state."""
    secret, tried = example.info["secret"], set[str]()

    def hint(guess: str) -> str:
        if guess not in set(LETTERS) - tried:
            return "error"
        tried.add(guess)
        return "yes" if guess == secret else "higher" if guess < secret else "lower"

    return {"TOOL_1": hint}


def make(writer: Writer) -> Example:
    """A careless player, who heeds half of the hints, and mostly stops for no reason."""
    example = Example("Guess a to z.", info={"secret": writer.choice(LETTERS)})
    reply, untried, possible = Reply(tools(example)), set(LETTERS), set(LETTERS)
    attentive = writer.chance(0.3)
    for _ in range(5):
        guess = writer.choice(sorted(possible if possible and writer.chance(0.5) else untried))
        hint = reply.call("TOOL_1", guess)
        untried.remove(guess)
        possible = {c for c in possible if c != guess and (c > guess) == (hint == "higher")}
        if hint == "yes" if attentive else writer.chance(0.3):
            break
    return reply.answer(example.prompt, guess)._replace(answer="", info=example.info)


FAMILIES["guess"] = Task(
    make,
    verify=lambda example, rollout: rollout.answer == example.info["secret"],
    tools=tools,
    max_calls=5,
)
