"""`signs` and `countdown`: what they ask, what they show, and what they accept."""

import re
from collections import Counter
from itertools import combinations
from types import SimpleNamespace

from tinyreasoner import Example, InputError, tasks, transcript
from tinyreasoner.capabilities import CAPABILITIES
from tinyreasoner.run.batches import questions_to_score
from tinyreasoner.run.settings import CommonSettings

import pytest

CALL = re.compile(r"\[SYMPY\](.*?)\[CAPABILITY_STOP\](.*?)\[CAPABILITY_STOP\]")
both = pytest.mark.parametrize("family", ["signs", "countdown"])


def examples(family, count=300, wordings="all"):
    return [tasks.generate(str(seed), {family: 1}, wordings) for seed in range(count)]


def numbers(example):
    return list(map(int, re.findall(r"-?\d+", example.prompt)))


def accepts(family, prompt, answer):
    return tasks.task_named(family).verify(Example(prompt), SimpleNamespace(answer=answer))


@both
def test_a_puzzle_has_a_solution_and_each_try_subtracts_the_target(family):
    made = examples(family, 1000)
    assert family not in tasks.parse_weights("")
    assert min(numbers(e)[0] for e in made) < 0 and any(numbers(e)[0] == 0 for e in made)
    for example in made:
        target, *given = numbers(example)
        assert len(set(given)) == 3 and set(given) <= set(range(2, 13))
        assert eval(example.answer) == target and accepts(family, example.prompt, example.answer)
        assert transcript.fault(example, 512) is None
        tries = CALL.findall(example.completion)
        assert 1 <= len(set(tries)) == len(tries) <= tasks.task_named(family).max_calls
        for payload, result in tries:
            assert int(result) == eval(re.sub(r"[-+]\d+$", "", payload)) - target


@both
@pytest.mark.parametrize("result", ["0", "-7", "7"])
def test_no_try_and_no_stop_depends_on_a_result(family, result, monkeypatch):
    def own_words(example):
        return example.prompt, CALL.sub(r"\1|", example.completion)

    honest = examples(family)
    monkeypatch.setitem(CAPABILITIES, "SYMPY", lambda payload: result)
    lied_to = examples(family)
    assert {found for e in lied_to for _, found in CALL.findall(e.completion)} == {result}
    assert list(map(own_words, lied_to)) == list(map(own_words, honest))


def test_demonstrations_do_not_know_the_solution_either():
    made = examples("signs", 2000)
    by_chance = sum(e.completion.endswith(f" {e.answer}[EOS]") for e in made) / len(made)
    assert by_chance == pytest.approx(1 / 9, abs=0.02)
    stops = Counter()
    for example in made:
        results = [result for _, result in CALL.findall(example.completion)]
        stops.update((r == "0", i == len(results) - 1) for i, r in enumerate(results[:4]))
    for hit in (True, False):
        share = stops[hit, True] / (stops[hit, True] + stops[hit, False])
        assert share == pytest.approx(tasks.puzzles.SIGNS.stop_chance, abs=0.05)


@both
def test_held_out_puzzles_use_triples_never_trained_on(family):
    def triples(wordings):
        return {frozenset(numbers(example)[1:]) for example in examples(family, 1000, wordings)}

    held_out, trained = triples("held-out"), triples("all")
    assert (len(held_out), len(trained)) == (33, 132) and not held_out & trained


@pytest.mark.parametrize(
    ("answer", "in_order", "in_any_order"),
    [
        ("2+3*4", True, True),
        ("2 + 3 * 4", True, True),
        ("3*4+2", False, True),
        ("2*3+4", False, False),  # 10
        ("14", False, False),
        ("2+3*4+0", False, False),
        ("2+3*4-14", False, False),
        ("2+12", False, False),
        ("2+3*4 or 2*3+4", False, False),
        ("", False, False),
        (None, False, False),
    ],
)
def test_the_verifiers(answer, in_order, in_any_order):
    assert accepts("signs", "Make 14 from 2, 3, 4.", answer) == in_order
    assert accepts("countdown", "Reach 14 with 2, 3, 4 in any order.", answer) == in_any_order


def test_every_right_answer_counts():
    assert all(accepts("signs", "Make 10 from 4, 3, 2.", answer) for answer in ("4+3*2", "4*3-2"))
    with pytest.raises(InputError, match="Make 30 from 4, 8, 2"):
        accepts("signs", "Using 4, 3, 2, make 10.", "4+3*2")


def test_the_best_fixed_list_of_tries():
    """The figure of docs/discovery.md: five tries and a last guess, chosen with hindsight."""
    puzzles, _ = questions_to_score(CommonSettings(tasks="signs", wordings="held-out"), 1000)
    hits = []
    for target, *given in map(numbers, puzzles):
        values = map(eval, tasks.puzzles.SIGNS.candidates(given))
        hits.append({place for place, value in enumerate(values) if value == target})
    lists = combinations(range(9), 6)
    assert max(sum(not hit.isdisjoint(tried) for hit in hits) for tried in lists) == 683
