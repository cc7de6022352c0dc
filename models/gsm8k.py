"""For --extend: GSM8K's training problems as scenes, in a family called `gsm8k`.

    GSM8K=train.jsonl python train_sft.py --extend models/gsm8k.py --tasks gsm8k,problems

`--data` would show each problem as it stands, and a small model soon has them by heart. As a scene
it gets new numbers, names and needless facts at each telling, and its sums are written as our own
demonstrations write them. A problem is left out unless every number in its sums is accounted for.
"""

import ast
import contextlib
import json
import math
import os
import re
from pathlib import Path

from tinyreasoner import Example, Task
from tinyreasoner.lookalikes import to_ascii, unreadable
from tinyreasoner.tasks import FAMILIES
from tinyreasoner.tasks.families import stories
from tinyreasoner.tasks.families.numbers import SMALL
from tinyreasoner.tasks.families.scenes import NAME, Plot, parse_steps
from tinyreasoner.tasks.families.story_examples import SIGNS
from tinyreasoner.tasks.families.story_numbers import OPERATIONS
from tinyreasoner.tasks.writer import Writer

WORD = "|".join(SMALL[2:])
SPELT = re.compile(rf"(?<!-)\b({WORD})\b(?!-| (hundred|thousand|\w+ths|thirds))", re.IGNORECASE)
NUMBER = re.compile(r"(?<![\w.:/])(\d+/\d+|\d+(?:\.\d+)?%?|\.\d+)(?![\w:/]|\.\d)")
SUM = re.compile(r"([\d.(][\d.()+*/ -]*[-+*/][\d.()+*/ -]*)= *([\d.]*\d)")
# What a solver may know without being told: "twice", the days of a week, the inches of a foot.
KNOWN = {*range(1, 9), 10, 12, 16, 24, 30, 52, 60, 100, 365, 1000, 0.05, 0.1, 0.25, 0.5, 0.75, 1.5}


def value_of(number: str) -> float:
    top, _, bottom = number.replace("%", "/100").partition("/")
    return round(float(top) / float(bottom or 1), 9)


def plain(text: str) -> str:
    text = re.sub(r"(?<=\d),(?=\d{3})", "", to_ascii(text))
    return re.sub(r"(?<=\d) ?(%|percent\b)", "%", text)


def sums(solution: str) -> list[str]:
    """Each line's calculator notes. A line with none may still show a sum."""
    found = []
    for line in plain(solution).splitlines():
        bare = re.sub(r"(?<=[\d ])x(?=[\d ])", "*", line.replace("$", "")).replace("%", "/100")
        bare = re.sub(r"(?<=\d) [a-z/ ]+?(?= [-+*/=] )", "", bare)  # units
        found += re.findall(r"<<([^=>]*)=", line) or [left for left, _ in SUM.findall(bare)]
    return found


class Solution:
    """The steps of one problem. Each operand is traced to a slot, a result or common knowledge."""

    def __init__(self, given: dict[str, str]) -> None:
        self.given, self.steps = given, dict[str, str]()
        self.values = {name: value_of(number) for name, number in given.items()}

    def named(self, value: float, suffix: str = "") -> str:
        """The slot of that value, with that suffix, or else the latest result of that value."""
        names = [name for name, known in self.values.items() if math.isclose(known, value)]
        slots = [name for name in names if name in self.given and suffix in self.given[name]]
        results = [name for name in names if name in self.steps and not suffix]
        unused = [name for name in slots + results if name not in self.used()]
        return [*unused, *results[::-1], *slots, ""][0]

    def used(self) -> list[str]:
        return NAME.findall(" ".join(self.steps.values()))

    def trace(self, node: ast.expr) -> tuple[str, float]:
        """What to call a part of a sum, and its value."""
        text = ast.unparse(node).replace(" ", "")
        if part := re.fullmatch(r"(\d+)/(\d+)|([\d.]+)\*0.01", text):  # 3/4, or a per cent
            value = float(part[3] or part[1]) / float(part[2] or 100)
            if name := self.named(value, "/" if text in self.given.values() else "%"):
                return name, value
        if not isinstance(node, ast.BinOp):
            return self.trace_number(value := ast.literal_eval(node)), value
        sign, (left, a) = SIGNS[type(node.op)], self.trace(node.left)
        right, b = self.trace(node.right)
        if left == right and left in self.given:  # two equal numbers of the question, if it has two
            twins = [name for name in self.given if self.values[name] == a and name != left]
            right = [*twins, right][0]
        name = f"step{len(self.steps)}"
        self.steps[name] = left + sign + right
        if sign == "*" and "0.5" in (left, right):  # our own scenes halve by dividing
            self.steps[name] = f"{right if left == '0.5' else left}/2"
        self.values[name] = OPERATIONS[sign](a, b)
        return name, self.values[name]

    def trace_number(self, value: float) -> str:
        if name := self.named(value):
            return name
        if name := self.named(abs(value - 1), "%"):
            return f"(1+{name})" if value > 1 else f"(1-{name})"
        if value not in KNOWN or self.named(value / 100, "%"):
            raise ValueError("a number from nowhere")
        return f"{value:g}"


def to_plot(row: dict[str, str]) -> Plot:
    question = SPELT.sub(lambda word: str(SMALL.index(word[1].lower())), plain(row["question"]))
    numbers = NUMBER.findall(question)
    if unreadable(question) or re.search("[<>{}|]", question) or len(numbers) > 12:
        raise ValueError("not plain text")
    solution = Solution(dict(zip("abcdefghijkl", numbers)))
    last, value = "", math.nan
    for text in sums(row["answer"]):
        last, value = solution.trace(ast.parse(text.strip(), mode="eval").body)
    answer = float(plain(row["answer"]).split()[-1])
    if last not in solution.steps or not math.isclose(value, answer):
        raise ValueError("the sums do not reach the answer")

    steps = parse_steps(";".join([*(f"{n}:{step}" for n, step in solution.steps.items()), last]))
    letters, values = iter(solution.given), list(solution.values.values())
    used = NAME.findall(" ".join(steps.values()))
    unused = [name for name in solution.given if name not in used and solution.values[name] > 1]
    if unused and len(set(used)) < len(used):
        raise ValueError("a number may stand in for a sum that was not shown")

    def slot(number: re.Match[str]) -> str:
        """A number may change only if its role is sure. 8 could be both spiders and their legs."""
        name, value = next(letters), value_of(number[0])
        one_role = values.count(value) == 1 and (used.count(name) == 1 or value not in KNOWN)
        example = re.sub(r"^\.", "0.", number[0])
        fixed = "" if one_role and value != 1 and not unused else "!"
        return f"{{{name}={example}{fixed}}}"

    *facts, asked = re.split(r"(?<=[a-z}][a-z}]\.) +(?=[A-Z{])", NUMBER.sub(slot, question).strip())
    return Plot(facts, asked, steps)


def read(path: Path) -> tuple[list[Plot], set[str]]:
    """The plots, and the names of their people: words that never come in lower case."""
    rows, plots = list(map(json.loads, path.read_text(encoding="utf-8").splitlines())), []
    for row in rows:
        with contextlib.suppress(ArithmeticError, KeyError, SyntaxError, ValueError):
            plots.append(to_plot(row))
    words = set(re.findall("[A-Za-z]{3,}", " ".join(row["question"] for row in rows)))
    names = {word for word in words if word.istitle() and word.lower() not in words}
    return plots, {name for name in names if not name.endswith(("day", "days", "ber", "uary"))}


def make(writer: Writer) -> Example:
    facts, question, steps = writer.pick(PLOTS)
    words = re.findall("[A-Z][a-z]+", " ".join([*facts, question]))
    new = {word: writer.line(writer.choice(["he", "she"])) for word in words if word in NAMES}
    *facts, question = (
        re.sub("[A-Z][a-z]+", lambda word: new.get(word[0], word[0]), sentence)
        for sentence in [*facts, question]
    )
    if writer.chance(0.15):  # GSM8K uses every number that it gives, and other questions do not
        facts.insert(writer.randint(0, len(facts)), writer.line("aside"))
    return stories.demonstrate(writer, Plot(facts, question, steps))


PLOTS, NAMES = read(Path(os.environ["GSM8K"]))
FAMILIES["gsm8k"] = Task(make)
