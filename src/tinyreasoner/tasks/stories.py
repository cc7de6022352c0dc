"""Word problems of one to three steps.

A small model would sooner memorise a scene than read it. So each telling changes the cast, the
order of the facts, which needless facts appear, how sentences join, and a few words at random.
"""

import re

from sympy import Rational

from ..capabilities.maths.functions import digits_end
from ..example import Example
from . import story_numbers
from .numbers import fill
from .reply import Reply
from .scenes import Plot, pick_plot
from .story_numbers import RESULTS, split
from .vocabulary import blur, word
from .writer import Writer, uncapitalize

THOUGHTS = {"+": "Add", "-": "Subtract", "*": "Multiply", "/": "Divide"}
NUMBER_SLOT = re.compile(r"\{([a-f])(?::(\w+))?\}")
TOUCHING = re.compile(r"(?<=[/a-z]\{)[a-f](?=[:}])|(?<=\{)[a-f](?=(?::\w+)?\}[/a-z])")
PRONOUNS = {"he": ("he", "him", "his"), "she": ("she", "her", "her")}


def make(writer: Writer) -> Example:
    return demonstrate(writer, pick_plot(writer, "stories"))


def make_variation(writer: Writer) -> Example:
    """Stories that defeat keywords: needless numbers, misleading cues, many questions a scene."""
    return demonstrate(writer, pick_plot(writer, "variations"))


def make_everyday(writer: Writer) -> Example:
    """As people type them: per cents, fractions, rates, shapes, sums of money, number riddles."""
    return demonstrate(writer, pick_plot(writer, "everyday"))


def make_oddment(writer: Writer) -> Example:
    """What is asked less often: rounding up, feet and inches, ratios, surface areas."""
    return demonstrate(writer, pick_plot(writer, "oddments"))


def demonstrate(writer: Writer, plot: Plot) -> Example:
    text = _tell(writer, plot)
    forms = dict(NUMBER_SLOT.findall(text))  # in the order of the telling
    in_fractions = bool(re.search("fraction|mixed|simplify|}/{", text + plot.steps[-1]))
    numbers = story_numbers.draw(writer, forms, plot.steps, any_share=in_fractions)
    for name in TOUCHING.findall(text):  # nobody writes "six/8" or "sixcm"
        numbers[name] = numbers[name]._replace(shown=numbers[name].plain)
    story = writer.question(NUMBER_SLOT.sub(r"{\1}", text), **_cast(writer), **numbers)
    story = (
        re.sub(r"(?<=[.?!] )[a-z]", lambda m: m[0].upper(), story) if story[0].isupper() else story
    )

    reply, known = Reply(), {name: number.plain for name, number in numbers.items()}
    for result, step in zip(RESULTS, plot.steps):
        thought, payload = _call(step, known, order=[*RESULTS, *forms])
        known[result] = reply.call("SYMPY", payload, thought)
    answer = known[result]
    if re.fullmatch(r"\d+/\d+", answer) and not in_fractions and digits_end(Rational(answer)):
        answer = reply.call("SYMPY", f"decimal({answer})")  # nobody pays 24/5 dollars
    return reply.answer(story, answer)


def _call(step: str, known: dict[str, str], order: list[str]) -> tuple[str, str]:
    """A step's thought, which names its operation if it has just one, and its payload."""
    sign, names = split(step)
    # One fixed order of operands is easier to learn. A story's differences are positive, so
    # abs() frees their order too.
    gap = sign == "-" and len(names) == 2
    per_cents = [name for name in names if "%" in known.get(name, "")]
    if sign in ("+", "*") or gap:
        order = [*per_cents, *order, *names]
        step = sign.join(sorted(names, key=order.index))
    payload = fill(f"abs({step})" if gap else step, known)
    return f"{THOUGHTS[sign]}: " if sign and not per_cents else "", payload


def _tell(writer: Writer, plot: Plot) -> str:
    """The story, with its slots still open."""
    needed = set(re.findall(r"\b[a-f]\b", " ".join(plot.steps)))
    facts = []
    for fact in plot.facts:
        letters = {letter for letter, _ in NUMBER_SLOT.findall(fact)}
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

    return blur(writer, _join(writer, facts, writer.choose(plot.question)))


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


def _cast(writer: Writer) -> dict[str, str]:
    """People and things for the slots that are not numbers."""
    gender = writer.choice(list(PRONOUNS))
    cast = dict(zip(PRONOUNS["he"], PRONOUNS[gender]))
    cast |= {"He": cast["he"].capitalize(), "His": cast["his"].capitalize()}
    cast |= {"A": writer.line(gender)}
    cast |= {name: writer.line(writer.choice(list(PRONOUNS))) for name in "BC"}
    cast |= {name: writer.line(name) for name in ("stuff", "place", "color")}
    cast |= {"color2": writer.line("color")}
    for one, many, section in [
        ("thing", "things", "thing"),
        ("other", "others", "thing"),
        ("spare_one", "spare", "thing"),
        ("box", "boxes", "box"),
        ("person", "people", "person"),
        ("unit", "units", "unit"),
    ]:
        cast[one], cast[many] = writer.line(section).split("/")
        if section == "thing" and writer.chance(0.2):
            cast[one] = word(writer)
            cast[many] = cast[one] + "s"
    return cast
