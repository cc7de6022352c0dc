"""Word problems of one to eight steps.

A small model would sooner memorise a scene than read it. So each telling changes the cast, the
order of the facts, which needless facts appear, how sentences join, and a few words at random.
"""

import re

from sympy import Rational

from ...capabilities.maths.functions import digits_end
from ...example import Example
from ..reply import BadDraw, Reply
from ..writer import Writer, uncapitalize
from . import story_examples, story_numbers
from .numbers import fill, show
from .scenes import NAME, Plot, Steps, plots
from .story_numbers import split
from .vocabulary import blur, word

MAX_STEPS = 8
THOUGHTS = {"+": "Add", "-": "Subtract", "*": "Multiply", "/": "Divide"}
NUMBER_SLOT = re.compile(r"\{([a-l])(?::(\w+)|=([^}]+))?\}")  # its letter, and its form or example
TOUCHING = re.compile(r"(?<=[$/a-z]\{)[a-l](?=\})|(?<=\{)[a-l](?=\}[/a-z])")
PRONOUNS = {"he": ("he", "him", "his"), "she": ("she", "her", "her")}


def make(folder: str, writer: Writer) -> Example:
    return demonstrate(writer, writer.pick(plots(folder, writer.held_out)))


def demonstrate(writer: Writer, plot: Plot) -> Example:
    text = _tell(writer, plot)
    slots, text = NUMBER_SLOT.findall(text), blur(writer, NUMBER_SLOT.sub(r"{\1}", text))
    in_fractions = bool(re.search("fraction|mixed|simplify|}/{", text + str([slots, plot.steps])))
    examples = {name: example for name, _, example in slots if example}
    if examples or not slots:
        numbers = story_examples.redraw(writer, examples, plot.steps)
    else:
        forms = {name: form for name, form, _ in slots}
        numbers = story_numbers.draw(writer, forms, plot.steps, any_share=in_fractions)
    for name in TOUCHING.findall(text):  # nobody writes "six/8" or "sixcm"
        numbers[name] = numbers[name]._replace(shown=numbers[name].plain)
    count = show(writer, str(max((n.plain.count(",") + 1 for n in numbers.values()), default=0)))
    story = writer.question(text, **cast(writer), **numbers, count=count)
    if story[0].isupper():
        story = capitalize_sentences(story)

    told = dict.fromkeys(name for name, _, _ in slots)  # in the order of the telling
    known = {name: numbers[name].plain for name in told}
    return work_out(story, _in_reading_order(plot.steps, list(told)), known, in_fractions)


def work_out(
    story: str, steps: Steps, numbers: dict[str, str], in_fractions: bool = False
) -> Example:
    """A call for each step. `numbers` are in the order of the telling."""
    reply, known, order = Reply(), dict(numbers), [*steps, *numbers]
    for name, step in steps.items():
        thought, payload = _call(step, known, order)
        answer = known[name] = reply.call("SYMPY", payload, thought)
    if re.fullmatch(r"-?\d+/\d+", answer) and not in_fractions and digits_end(Rational(answer)):
        answer = reply.call("SYMPY", f"decimal({answer})")  # nobody pays 24/5 dollars
    if reply.text.count("[SYMPY]") > MAX_STEPS:
        raise BadDraw
    return reply.answer(story, answer)


def _in_reading_order(steps: Steps, told: list[str]) -> Steps:
    """Each step as soon as the story has given its numbers, however the facts were shuffled."""
    ready, latest = {name: place for place, name in enumerate(told)}, 0
    for name, step in steps.items():
        places = [ready[operand] for operand in NAME.findall(step) if operand in ready]
        latest = ready[name] = max(places, default=latest)
    return dict(sorted(steps.items(), key=lambda step: ready[step[0]]))


def _call(step: str, known: dict[str, str], order: list[str]) -> tuple[str, str]:
    """A step's thought, which names its operation if it has just one, and its payload."""
    distance = re.fullmatch(r"abs\(([\w.]+-[\w.]+)\)", step)
    sign, names = split(distance[1] if distance else step)
    per_cents = [name for name in names if "%" in known.get(name, "")]
    if sign in ("+", "*") or distance:  # where any order will do, one is easier to learn
        step = sign.join(sorted(names, key=[*per_cents, *order, *names].index))
    payload = fill(f"abs({step})" if distance else step, known)
    return f"{THOUGHTS[sign]}: " if sign and not per_cents else "", payload


def capitalize_sentences(text: str) -> str:
    return re.sub(r"(^|[.?!] )[a-z]", lambda start: start[0].upper(), text)


def _tell(writer: Writer, plot: Plot) -> str:
    """The story, with its slots still open."""
    needed = set(NAME.findall(" ".join(plot.steps.values())))
    facts = []
    for fact in plot.facts:
        letters = {letter for letter, _, _ in NUMBER_SLOT.findall(fact)}
        if not fact.startswith("* ") or letters & needed or writer.chance(0.5):
            facts.append(fact)
    if writer.chance(0.4):
        movable = [fact for fact in facts if fact.startswith("* ")]
        writer.shuffle(movable)
        facts = [movable.pop() if fact.startswith("* ") else fact for fact in facts]
    facts = [writer.choose(fact.removeprefix("* ")) for fact in facts]
    if facts and writer.chance(0.08):
        facts.insert(writer.randint(0, len(facts)), writer.line("aside"))
    if facts and not writer.held_out and writer.chance(0.15):  # words that say nothing
        filler = " ".join(word(writer) for _ in range(writer.randint(2, 6)))
        facts.insert(writer.choice([0, 0, len(facts)]), writer.choose(f"<{{A}}|The> {filler}."))

    return _join(writer, facts, writer.choose(plot.question))


def _join(writer: Writer, facts: list[str], question: str) -> str:
    def clause(sentence: str) -> str:
        return uncapitalize(sentence.rstrip(".")).replace("{He}", "{he}").replace("{His}", "{his}")

    if len(facts) > 1 and writer.chance(0.2):
        at = writer.randrange(len(facts) - 1)
        link = writer.choose("< and|, and|,|;|, but> ")
        facts[at : at + 2] = [f"{facts[at].rstrip('.')}{link}{clause(facts[at + 1])}."]
    if facts and question.startswith(("How", "What")) and " if " not in question:
        if writer.chance(0.15):
            question = f"If {clause(facts.pop())}, {uncapitalize(question)}"
        elif writer.chance(0.05):
            question = f"{question.rstrip('?')} if {clause(facts.pop())}?"
        elif writer.chance(0.05):
            return " ".join([question, *facts])
    return " ".join([*facts, question])


def cast(writer: Writer) -> dict[str, str]:
    """People and things for the slots that are not numbers."""
    gender = writer.choice(list(PRONOUNS))
    slots = dict(zip(PRONOUNS["he"], PRONOUNS[gender]))
    slots |= {"He": slots["he"].capitalize(), "His": slots["his"].capitalize()}
    slots |= {"A": writer.line(gender)}
    slots |= {name: writer.line(writer.choice(list(PRONOUNS))) for name in "BCD"}
    slots |= {name: writer.line(name) for name in ("stuff", "place", "color")}
    slots |= {"color2": writer.line("color")}
    for one, many, section in [
        ("thing", "things", "thing"),
        ("other", "others", "thing"),
        ("spare_one", "spare", "thing"),
        ("box", "boxes", "box"),
        ("person", "people", "person"),
        ("unit", "units", "unit"),
    ]:
        slots[one], slots[many] = writer.line(section).split("/")
        if section == "thing" and writer.chance(0.2):
            slots[one] = word(writer)
            slots[many] = slots[one] + "s"
    return slots
