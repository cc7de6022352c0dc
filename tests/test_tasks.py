import math
import re
from fractions import Fraction

from tinyreasoner import Example, InputError, tasks, transcript
from tinyreasoner.capabilities import calculator
from tinyreasoner.tasks.families import chains, scenes, stories, story_numbers
from tinyreasoner.tasks.families.polynomials import SPOKEN
from tinyreasoner.tasks.reply import BadDraw, one_call
from tinyreasoner.tasks.writer import Writer

import pytest

CALL = re.compile(r"\[(?:SYMPY|DEFINE)\](.*?)\[CAPABILITY_STOP\](.*?)\[CAPABILITY_STOP\]")


def examples(family, count=200, **options):
    return [tasks.generate(str(seed), {family: 1}, **options) for seed in range(count)]


def calls(example):
    return CALL.findall(example.completion)


@pytest.mark.parametrize("wordings", ["all", "held-out"])
@pytest.mark.parametrize("family", [*tasks.parse_weights(""), "chains"])
def test_examples_are_whole_usable_and_repeatable(family, wordings):
    made = examples(family, wordings=wordings)
    assert made[:20] == examples(family, 20, wordings=wordings)
    assert len({example.prompt for example in made}) > 130
    for example in made:
        assert not re.search(r"[{}|]|<\w.*>", example.prompt) and example.kind == family
        assert transcript.fault(example, 512) is None
        if example.answer is None:
            assert "Answer:" not in example.completion
        else:
            assert example.completion.endswith(f"Answer: {example.answer}[EOS]")
            assert tasks.check_answer(example.answer, example.answer)


def test_the_basic_wordings_have_right_answers():
    for example in examples("operations", 400, wordings="basic"):
        a, b = map(Fraction, re.findall(r"-?\d+(?:\.\d+)?", example.prompt))
        results = {
            "plus|sum|[+]": a + b,
            "minus| - ": a - b,
            "from": b - a,
            "times|product|[*]": a * b,
        }
        results["quotient|divide|/"] = a / b if b else None
        for cue, result in results.items():
            if re.search(cue, example.prompt.lower()):
                assert result == (example.answer and Fraction(example.answer)), example


def test_later_calls_use_earlier_results():
    for family in ("operations", "stories"):
        pairs = [calls(e) for e in examples(family) if len(calls(e)) == 2 and e.answer]
        assert len(pairs) > 5 and all(first[1] in second[0] for first, second in pairs)


def test_number_theory_is_right():
    for example in examples("number_theory"):
        name, *numbers = re.findall(r"\w+", calls(example)[0][0])
        if name in ("gcd", "lcm"):
            assert int(example.answer) == getattr(math, name)(*map(int, numbers))
        elif (n := int(numbers[0])) < 10**8:
            prime = all(n % d for d in range(2, math.isqrt(n) + 1))
            assert example.answer == str(prime == (name == "isprime"))


@pytest.mark.parametrize("family", ["algebra", "calculus"])
def test_expressions_are_copied_from_the_question(family):
    for example in examples(family):
        expression = calls(example)[0][0].partition("(")[2][:-1].split(",")[0]
        spoken = re.sub(r"\^[23](?!\d)| [-+=] ", lambda match: SPOKEN[match[0]], expression)
        assert any(
            re.sub(r"[() ]", "", text) in re.sub(r"[() ]", "", example.prompt)
            for text in (expression, spoken)
        )


def test_arithmetic_shows_every_kind():
    payloads = " ".join(calls(example)[0][0] for example in examples("arithmetic", 400))
    assert all(
        part in payloads for part in ("^", "sqrt(", "cbrt(", "%*", "mean(", "mod(", "!", "((")
    )


def test_long_sums_and_products_are_right():
    lengths = set()
    for example in examples("arithmetic", 600):
        payload = calls(example)[0][0].replace(" ", "")
        if re.fullmatch(r"sum\([\d,]+\)|[\d+]+|product\([\d,]+\)|\d+(\*\d+)+", payload):
            terms = list(map(int, re.findall(r"\d+", payload)))
            adds = "+" in payload or "sum" in payload
            assert int(example.answer) == (sum(terms) if adds else math.prod(terms))
            lengths.add(len(terms))
    assert lengths >= set(range(3, 10))


def test_no_division_could_be_taken_for_counting_a_digit():
    for example in examples("operations", 3000):
        if re.search(r" \d'?s ", example.prompt):
            assert re.fullmatch(r"-?\d+", calls(example)[0][1]), example


def test_a_slow_call_does_not_change_a_demonstration(monkeypatch):
    monkeypatch.setattr(calculator, "DEADLINE_SECONDS", 0.0001)
    assert one_call("?", "integrate(x*cos(x),0,pi)").answer == "-2"


@pytest.mark.parametrize("completion", ["Answer:7", ""])
def test_the_end_token_counts_towards_the_length(monkeypatch, completion):
    monkeypatch.setitem(tasks.FAMILIES, "seven", (lambda _: Example("3+4", "7", completion),))
    assert tasks.generate("0", {"seven": 1}, max_len=14).answer == "7"
    with pytest.raises(InputError, match="too short"):
        tasks.generate("0", {"seven": 1}, max_len=13)


def test_spelling_is_right():
    for example in examples("spelling"):
        words = re.findall(r"len\((.*?)\)", calls(example)[0][0])
        letters = {word: len(re.sub("[-']", "", word)) for word in words}
        pick = max if example.completion.startswith("Longer") else min
        assert example.answer == (
            pick(words, key=letters.get) if words[1:] else str(letters[words[0]])
        )


@pytest.mark.parametrize("family", ["refusals", "unknown_phrases"])
def test_refusals_send_a_failed_call_only_once(family):
    for example in examples(family):
        assert example.answer is None and len(calls(example)) <= 1
        assert all(result.startswith("error") for _, result in calls(example))


@pytest.mark.parametrize("folder", ["stories", "variations", "everyday", "problems", "practical"])
def test_every_story_can_be_told(folder):
    for plot in scenes.plots(folder):
        for seed in range(10):
            try:
                example = stories.demonstrate(Writer(str(seed)), plot)
                break
            except BadDraw:
                example = None
        assert example and "{" not in example.prompt, plot
        steps = [step for step in plot.steps.values() if "decimal" not in step]
        has_formula = not all(story_numbers.split(step)[0] for step in plot.steps.values())
        assert folder in ("problems", "practical") or has_formula or Fraction(example.answer) > 0, (
            plot
        )
        assert len([c for c in calls(example) if "decimal" not in c[0]]) == len(steps)


def test_a_question_takes_only_the_steps_that_it_needs():
    shared = "sold: a*b; spare: c+d; left: e-sold-f; "
    assert scenes.parse_steps(shared + "spare") == {"spare": "c+d"}
    assert list(scenes.parse_steps(shared + "left/2").values()) == [
        "a*b",
        "e-sold",
        "left0-f",
        "left/2",
    ]


def told(question, steps, facts=()):
    plot = scenes.Plot(list(facts), question, scenes.parse_steps(steps))
    return [stories.demonstrate(Writer(str(seed)), plot) for seed in range(40)]


def test_redrawn_numbers_keep_results_whole_and_positive():
    made = told("{a=50} less {b=14}, shared by {c=4}, {d=3!} times", "rest: a-b; rest/c; x*d")
    assert len({example.answer for example in made}) > 5
    for example in made:
        assert all(result.isdigit() and int(result) for _, result in calls(example))
        assert calls(example)[2][0].endswith("*3")


def test_a_subtraction_keeps_its_sign_unless_a_distance_is_asked():
    for example in told("Took {a=$400}, paid {b=$650}. Profit?", "a-b"):
        took, paid = map(int, calls(example)[0][0].split("-"))
        assert int(example.answer) == took - paid
    for example in told("How far apart are {a=4} and {b=9}?", "abs(b-a)"):
        first, second = map(int, re.findall(r"\d+", calls(example)[0][0]))
        assert int(example.answer) == abs(first - second)


def test_steps_follow_the_order_in_which_the_facts_are_told():
    facts = "* {a=101!} by {b=2!}.", "* {c=707!} by {d=3!}."
    orders = set()
    for example in told("Total?", "one: a*b; two: c*d; one+two", facts):
        if "101" in example.prompt and "707" in example.prompt:
            orders.add(first := example.prompt.index("101") < example.prompt.index("707"))
            assert calls(example)[0][0] == ("101*2" if first else "707*3")
    assert orders == {True, False}


@pytest.mark.parametrize("depth", range(1, 9))
def test_a_chain_has_a_call_for_each_step(depth):
    assert {len(calls(example)) for example in examples(f"chains{depth}", 40)} == {depth}


def test_chains_are_demonstrated_to_two_steps_only():
    assert {len(calls(e)) for e in examples("chains", demonstrating=True)} == {1, 2}
    assert {len(calls(e)) for e in examples("chains")} == set(range(1, 9))


def test_chains_are_right_forwards_and_backwards(monkeypatch):
    setting = {"start": ["@{n}"], "unknown": ["@"], "end": ["={n}"], "ask": ["?"], "back": ["?"]}
    setting |= {"+": ["+{n}"], "-": ["-{n}"], "/2": ["/2"], "-*": ["-{n}*{m}"], "aside": ["~{n}"]}
    monkeypatch.setattr(chains, "settings", lambda held_out: [setting])
    for seed in range(100):
        for make in (chains.make, chains.make_backwards):
            writer = Writer(str(seed), "basic")  # so that numbers stay in digits
            example = make(writer)
            start, end = (re.findall(rf"{mark}(\d+)", example.prompt) for mark in "@=")
            amount = Fraction(*start or [example.answer])
            for sign, n, m in re.findall(r"([-+/])(\d+)\*?(\d*)", example.prompt):
                amount = story_numbers.OPERATIONS[sign](amount, int(n) * int(m or 1))
            assert amount == int(*end or [example.answer])


def test_measures_are_right():
    seen = set()
    for example in examples("measures", 400):
        ((payload, result),) = calls(example)
        name, _, arguments = payload.rstrip(")").partition("(")
        seen.add(name)
        if name in ("max", "min") and "-" not in arguments:
            values = [sum(map(Fraction, text.split())) for text in arguments.split(",")]
            assert Fraction(result) == {"max": max, "min": min}[name](values)
        elif name == "convert":
            assert all(unit.lower() in example.prompt.lower() for unit in arguments.split(",")[1:3])
    assert seen >= {"convert", "round", "decimal", "max", "min"}


@pytest.mark.parametrize(
    ("question", "steps", "call"),
    [
        ("{b:money} at {a:percent}", "b*a", r"\[SYMPY\][\d.]+%\*[\d.]+\["),
        ("{a:mixed} over {b:fraction}", "a/b", r"Divide: \[SYMPY\]\d+ \d+/\d+/\(\d+/\d+\)\["),
        ("radius {a:small}", "pi*a^2", r"\[SYMPY\]pi\*\d+\^2\["),
    ],
)
def test_a_step_is_written_in_one_way(question, steps, call):
    for seed in range(20):
        example = stories.demonstrate(Writer(str(seed)), scenes.Plot([], question, {"x": steps}))
        assert re.match(call, example.completion)


def test_weights():
    assert tasks.parse_weights("algebra, stories=2.5") == {"algebra": 1, "stories": 2.5}
    for bad in ("poetry", "stories=0", "stories=-1", "stories=nan"):
        with pytest.raises(InputError, match="--tasks"):
            tasks.parse_weights(bad)
