"""Stories of any depth: running totals, and chains of comparisons.

    Tom has 20 apples. He buys 5 more, eats 3 and gives 4 to Ann. How many are left?

Each is strung together from the clauses of one setting in data/chains/. SFT sees no more than two
steps. To go on for as long as the story does is for RL to find.
"""

import re
from functools import cache

from ...example import Example
from ..reply import BadDraw
from ..writer import Writer
from .numbers import show
from .scenes import Steps, blocks
from .stories import capitalize_sentences, cast, work_out
from .story_numbers import OPERATIONS
from .vocabulary import blur

DEPTHS, DEMONSTRATED_DEPTHS = range(1, 9), range(1, 3)
# The marks of clauses that change the amount: by {n}, by a fixed factor, or by {n} lots of {m}.
MOVES = "+", "-", "*", "/", "*2", "*3", "/2", "/3", "+*", "-*"
OPPOSITE = {"+": "-", "-": "+", "*": "/", "/": "*"}
ANY_LINK = "<. |. |. |. |, |, |, | and |, then |. Then |, and |; |. Later |. After that, >"
LINKS = *[ANY_LINK] * 3, ". ", ". ", ", ", "<, |, | and | then | >"  # a story keeps to one of these

Setting = dict[str, list[str]]  # the clauses under each mark


@cache
def settings(held_out: bool) -> list[Setting]:
    found: list[Setting] = []
    for lines in blocks("chains", held_out):
        found.append({})
        for mark, _, clause in (line.partition(" ") for line in lines):
            found[-1].setdefault(mark, []).append(clause)
    return found


def make(writer: Writer, depth: int = 0) -> Example:
    depth = depth or writer.choice(DEMONSTRATED_DEPTHS if writer.demonstrating else DEPTHS)
    chain = Chain(writer, writer.pick(settings(writer.held_out)))
    chain.say("start", chain.amount)
    compares = chain.holder and depth > 1 and writer.chance(0.3)
    chain.go_on(depth - 1 if compares else depth)
    question = chain.compare() if compares else chain.clause("ask")
    return work_out(chain.tell(question), chain.steps, chain.numbers)


def make_backwards(writer: Writer) -> Example:
    """The end is given and the start is asked for, so each move is undone, the last one first."""
    chain = Chain(writer, writer.pick([s for s in settings(writer.held_out) if "back" in s]))
    chain.say("unknown")
    chain.go_on(writer.randint(1, 4))
    chain.say("end", chain.amount)
    chain.steps, chain.running = {}, chain.number(chain.amount)
    for sign, operands in reversed(chain.moves):
        chain.add_steps(OPPOSITE[sign], operands)
    return work_out(chain.tell(chain.clause("back")), chain.steps, chain.numbers)


class Chain:
    """A story while it is being strung together."""

    def __init__(self, writer: Writer, setting: Setting) -> None:
        self.writer, self.setting = writer, setting
        self.clauses: list[str] = []
        self.moves: list[tuple[str, list[str]]] = []  # each one's sign, and its one or two operands
        self.steps: Steps = {}
        self.numbers: dict[str, str] = {}

        self.top = writer.choice([9, 20, 50, 99, 500])  # of what is added or taken
        self.amount = writer.randint(self.top // 2, 4 * self.top)
        if "signed" in setting and writer.chance(0.6):
            self.amount = writer.randint(-self.top // 2, self.top)
        self.running = self.number(self.amount)  # what the steps call the amount

        # In a chain of comparisons the amount passes from holder to holder.
        names = setting.get("cast", ["|"])[0].split("|")
        if names == ["people"]:
            names = sorted({writer.line(writer.choice(["he", "she"])) for _ in range(15)})
        self.holder, *self.waiting = writer.sample(names, len(names))
        self.earlier: list[tuple[int, str, str]] = []  # each holder's amount, its name, and theirs

    def number(self, value: int) -> str:
        """A new name, by which steps can use a number."""
        name = f"n{len(self.numbers)}"
        self.numbers[name] = str(value)
        return name

    def clause(self, mark: str, n: int = 0, m: int = 0) -> str:
        writer = self.writer
        text = writer.choose(writer.choice(self.setting[mark]))
        if mark not in MOVES:  # a move may hang on any of its words
            text = blur(writer, text)
        slots = {"n": str(n), "m": str(m)}
        if "$" not in text:  # nobody writes "$six"
            slots = {name: show(writer, value).shown for name, value in slots.items()}
        slots |= {"P": self.holder, "Q": self.waiting[0]}
        return re.sub(r"\{([nmPQ])\}", lambda slot: slots[slot[1]], text).replace("$-", "-$")

    def say(self, mark: str, n: int = 0, m: int = 0) -> None:
        self.clauses.append(self.clause(mark, n, m))

    def go_on(self, depth: int) -> None:
        """Add moves until there are `depth` steps, and at times facts that change nothing."""
        writer = self.writer
        marks = [mark for mark in MOVES for _ in self.setting.get(mark, [])]
        needless = writer.choice([0, 0, 0.15, 0.3]) if "aside" in self.setting else 0
        for mark in writer.choices(marks, k=100):
            calls = 2 if mark in ("+*", "-*") else 1
            if len(self.steps) + calls <= depth and self.move(mark) and writer.chance(needless):
                aside = self.clause("aside", writer.randint(2, 30), writer.randint(2, 9))
                self.clauses.insert(len(self.clauses) - writer.randint(0, 1), aside)
        if len(self.steps) < depth:
            raise BadDraw

    def move(self, mark: str) -> bool:
        """Add a clause and its steps, unless that would leave a fraction or too little."""
        sign, kind = mark[0], mark[1:]
        n = self.writer.randint(2, self.top if mark in ("+", "-") else 9)
        m = self.writer.randint(2, 24)
        after = OPERATIONS[sign](self.amount, n * m if kind == "*" else int(kind or n))
        if after % 1 or (after < 2 and "signed" not in self.setting):
            return False
        self.say(mark, n, m)
        if self.holder and self.waiting[0] in self.clauses[-1]:
            self.earlier.append((self.amount, self.running, self.holder))
            self.holder = self.waiting.pop(0)
        operands = [self.number(n), self.number(m)] if kind == "*" else [kind or self.number(n)]
        self.moves.append((sign, operands))
        self.add_steps(sign, operands)
        self.amount = int(after)
        return True

    def add_steps(self, sign: str, operands: list[str]) -> None:
        operand = self.step("*".join(operands)) if operands[1:] else operands[0]
        self.running = self.step(self.running + sign + operand)

    def step(self, formula: str) -> str:
        name = f"x{len(self.steps)}"
        self.steps[name] = formula
        return name

    def compare(self) -> str:
        """A question on the last holder and an earlier one: their total, or their gap."""
        if not self.earlier:
            raise BadDraw
        pair = (self.amount, self.running, self.holder), self.writer.choice(self.earlier)
        (_, less, self.waiting[0]), (_, more, self.holder) = sorted(pair)
        mark, sign = self.writer.choice([("both", "+"), ("gap", "-")])
        self.step(more + sign + less)
        return self.clause(mark)

    def tell(self, question: str) -> str:
        writer = self.writer
        if len(self.earlier) == len(self.moves) and writer.chance(0.2):  # no order of events
            self.clauses.reverse()
            if writer.chance(0.5):
                writer.shuffle(self.clauses)
        story, links, last_subject = "", writer.choice(LINKS), ""
        for clause in self.clauses:
            link = writer.choose(links) if story else ""
            subject = "".join(re.findall(r"^\[.*?\] ", clause))
            if subject == last_subject and "." not in link and writer.chance(0.8):
                clause = clause.removeprefix(subject)  # "he buys 5, eats 3 and sells 4"
            story, last_subject = story + link + re.sub(r"[][]", "", clause), subject
        story += writer.choose("<. |. |. |. |. |. |, | >") + question
        story = writer.question(story, **cast(writer))
        return capitalize_sentences(story) if writer.chance(0.75) else story
