"""A task with a secret: guess a letter, with a tool that says higher or lower."""

from string import ascii_lowercase as LETTERS

from tinyreasoner import Example, Task
from tinyreasoner.tasks import FAMILIES
from tinyreasoner.tasks.reply import Reply
from tinyreasoner.tasks.writer import Writer


def tools(example: Example) -> dict:
    """Called once for each rollout, so what is defined here is that rollout's own state."""
    secret, untried = example.info["secret"], set(LETTERS)

    def hint(guess: str) -> str:
        if guess not in untried:
            return "error: no"
        untried.remove(guess)
        return "yes" if guess == secret else "higher" if guess < secret else "lower"

    return {"TOOL_1": hint}


def make(writer: Writer) -> Example:
    """A careless player, who heeds half of the hints, and mostly stops for no reason."""
    example = Example("Guess a to z.", info={"secret": writer.choice(LETTERS)})
    reply, possible, attentive = Reply(tools(example)), list(LETTERS), writer.chance(0.3)
    for _ in range(5):
        guess = writer.choice(possible if possible and writer.chance(0.5) else LETTERS)
        hint = reply.call("TOOL_1", guess)  # a repeat is an error, so the example is drawn again
        possible = [c for c in possible if c != guess and (c > guess) == (hint == "higher")]
        if hint == "yes" if attentive else writer.chance(0.3):
            break
    return example._replace(completion=f"{reply.text}Answer: {guess}")


FAMILIES["guess"] = Task(
    make, verify=lambda e, rollout: rollout.answer == e.info["secret"], tools=tools, max_calls=5
)
