"""Files as other people publish them: each row is asked and graded rightly, or left out."""

import json
import os

from tinyreasoner import InputError, dispatch_capability
from tinyreasoner.datafiles import read_examples
from tinyreasoner.run.batches import Batches
from tinyreasoner.run.settings import CommonSettings
from tinyreasoner.tasks import check_answer

import pytest
from conftest import run_main, run_script

FACTS, ASKED = "Ines has 8 figs and picks 9 more.", "How many has she?"
WHOLE = f"{FACTS} {ASKED}"
CALL = "[SYMPY]8+9[CAPABILITY_STOP]17[CAPABILITY_STOP]"


@pytest.fixture
def written(tmp_path):
    def write(*rows):
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
        return str(tmp_path / "a.jsonl")

    return write


def turns(*said, keys=("role", "content")):
    return [dict(zip(keys, turn)) for turn in said]


SHARED = turns(("system", "Hi"), ("human", WHOLE), ("gpt", "17"), keys=("from", "value"))
PARTS = [{"type": "text", "text": text} for text in (FACTS, ASKED)]


@pytest.mark.parametrize(
    ("row", "column", "answer_column"),
    [
        ({"Body": FACTS, "Question": ASKED, "Equation": "8+9", "Answer": 17.0}, "question", ""),
        ({"context": FACTS, "question": WHOLE, "answer": "17 (figs)"}, "question", ""),
        ({"text": FACTS, "question": ASKED, "answer": 17}, "question", ""),
        (
            {
                "Question": WHOLE.replace("8", "N_00").replace("9", "N_01"),
                "Numbers": "8.0 9.0",
                "Answer": 17,
            },
            "Question",
            "",
        ),
        ({"Body": FACTS, "joined": WHOLE, "answer": 17}, "joined!", ""),
        ({"instruction": FACTS, "input": ASKED, "output": "17", "text": "x"}, "instruction", ""),
        ({"instruction": WHOLE, "input": "", "output": f"{CALL}Answer: 17"}, "instruction", ""),
        ({"prompt": WHOLE, "instruction": FACTS, "input": ASKED, "answer": 17}, "prompt", ""),
        ({"instruction": FACTS, "question": ASKED, "answer": 17}, "question", ""),
        (
            {"prompt": WHOLE, "messages": turns(("user", WHOLE), ("assistant", "17"))},
            "messages",
            "",
        ),
        ({"prompt": WHOLE, "completion": turns(("assistant", "17"))}, "prompt", ""),
        ({"input": WHOLE, "output": "8 + 9 = 17\n#### 17"}, "input", ""),
        ({"conversations": SHARED}, "conversations", ""),
        ({"messages": turns(("user", PARTS)), "answer": [17.0]}, "messages", ""),
        ({"prompt": turns(("user", WHOLE)), "reward_model": {"ground_truth": "17"}}, "prompt", ""),
        ({"prompt": WHOLE, "meta": {"gold": 17}, "answer": 3}, "prompt", "meta.gold"),
        ({"sQuestion": WHOLE, "lSolutions": [17.0]}, "sQuestion!", "lSolutions"),
        (
            {"Question": WHOLE.replace("8", "number0").replace("9", "number1")}
            | {"Numbers": "8.0 9.0", "Answer": 17},
            "Question",
            "",
        ),
    ],
)
def test_layouts(written, row, column, answer_column):
    """With or without naming the column, unless it ends in `!`."""
    for named in {column.rstrip("!"), "" if "!" not in column else column[:-1]}:
        (example,), _ = read_examples(written(row), named, answer_column)
        assert example.prompt == WHOLE and check_answer("17", example.answer)


@pytest.mark.parametrize(
    "case",
    r"""
    7 (stamps) -> 7 ; 8 cm -> 8 ; 8cm -> 8 ; 3.5 m -> 3.5 ; 20 square yards -> 20 ; 9 months -> 9
    60 km/h -> 60 ; 12 cm² -> 12 ; 45° -> 45 ; $4.50 each -> 4.50 ; 2 1/4 cups -> 9/4 ; 31. -> 31
    \frac{2}{5} -> 2/5 ; -\dfrac25 -> -2/5 ; $\frac{-2}{5}$ -> -2/5 ; 1\frac{1}{2} -> 3/2
    So 3+4 is \boxed{7}. -> 7 ; \boxed{\frac{1}{8}} -> 1/8 ; 5\text{ feet} -> 5 ; \$3 -> 3
    y^{3}-2y -> y**3 - 2*y ; 2\sqrt{3} -> 2*sqrt(3) ; \frac{\sqrt{3}}{2} -> sqrt(3)/2 ; 9\pi -> 9*pi
    n = 6 -> 6 ; x=-1/2 -> -1/2 ; x = 3, x = -3 -> -3, 3 ; x = 1 or x = 4 -> 1, 4 ; x = ±2 -> -2, 2
    Yes -> True ; no. -> False ; MMXXVI -> MMXXVI ; avoiding waste -> avoiding waste ; 0x1F -> 0x1F
    3*cos(3*x) -> 3*cos(3*x) ; -1 + E -> -1 + E ; 2*x*y - 1 -> 2*x*y - 1 ; 1{,}234{,}567 -> 1234567
    \frac{3\pi}{4} -> 3*pi/4 ; \frac{y^{3}}{3} -> y**3/3 ; \frac{2\sqrt{5}}{5} -> 2*sqrt(5)/5
    3e^{3x} -> 3*exp(3*x) ; ln(x) -> log(x) ; **8** -> 8 ; ['8'] -> 8 ; 4,\!500 -> 4500 ; 9in -> 9
    x=1,x=4 -> 1, 4 ; 2½ cups -> 5/2 ; 8 (teeth) -> 8 ; 6 (bags of rice) -> 6 ; 5x -> 5*x
    3 Litres -> 3 ; 20°C -> 20 ; 4 (cm) -> 4 ; 9 m/s -> 9 ; \frac{1}{3}, \frac{5}{2} -> 1/3, 5/2
    """.strip()
    .replace("\n", ";")
    .split(";"),
)
def test_an_answer_is_read_as_its_value(written, case):
    cell, reply = map(str.strip, case.split("->"))
    (example,), _ = read_examples(written({"prompt": "q", "answer": cell}))
    assert check_answer(reply, example.answer), example.answer


@pytest.mark.parametrize(
    "cell",
    [
        "3*4 = 12. The answer is 12.",
        "25%",
        "25 percent",
        "5 per cent",
        "5 Per Cent.",
        "5 (pct)",
        "3 million",
        "2 dozen",
        "2 thirds",
        "5 k",
    ]
    + [
        "7 cos t",
        "5 ln y",
        "6 ab",
        "6ab",
        "3 (sin x)",
        "2 (xy)",
        "4 (thousand)",
        "9 below",
        "3 quarters",
    ]
    + [
        "(12)",
        "(1.50)",
        "($3)",
        "$(3)",
        "(1,250)",
        "(8) cm",
        "7k",
        "1.5M",
        "$4k",
        "3bn",
        "1/2/2020",
    ]
    + [
        "4 or 5",
        "5m",
        "7 tens",
        "2xy+1",
        "04-May",
        "~2.7",
        r"\frac{1}{3}x",
        r"2\times10^{3}",
        r"\boxed{1} or \boxed{4}",
        "NaN",
        "N/A",
        "#REF!",
        "-",
        "x = 1, y = 2",
        "y = 2x + 1",
        "3 hours 20 minutes",
        r"\binom{5}{2}",
        "3+4",
        [1, 2],
    ],
)
def test_an_answer_in_doubt_is_none(written, cell):
    (example,), _ = read_examples(written({"prompt": "q", "answer": cell}))
    assert example.answer == "" and example.fault


def test_a_gloss_with_a_digit_is_an_answer(written):
    gloss = dispatch_capability("DEFINE", "century")
    (example,), _ = read_examples(written({"prompt": "q", "answer": gloss}))
    assert example.answer == gloss and "100" in gloss


def test_rows_that_cannot_be_asked_or_graded_are_counted_and_not_scored(written, capsys):
    chat = turns(("user", "1+1"), ("assistant", "2"), ("user", "And 1 more?"))
    path = written(
        {"prompt": "What is 2+3?", "answer": 5, "kind": "a\x1b[2J"},
        {"prompt": "What is 123456789 times 987654321?", "answer": 1},  # no room for its reply
        {"prompt": chat, "answer": 3},
        {"prompt": "Add number0 and number1.", "answer": 3},
        {"prompt": "What is 7 ‰ of 3000?", "answer": 21},
        {"prompt": "Half as a share?", "answer": "50%"},
        {"prompt": "Which is odd?", "options": ["2", "3"], "answer": "B"},
        {"prompt": "Which is even?", "choices": ["3", "4"], "answer": 1},
        {"prompt": "What is 0/0?", "answer": float("nan")},
        {"prompt": "Add 1 and 2. " * 9, "answer": 3},
    )
    run_main("evaluate.py", "--data", path, "--max-len", 50, "--json")
    report = json.loads(capsys.readouterr().out)
    assert (report["n"], report["accuracy"], report["out_of_room"]) == (2, 0.5, 1)
    assert list(report["left_out"].values()) == [1, 1, 1, 1, 2, 1, 1]
    run_main("evaluate.py", "--data", path, "--max-len", 50)
    printed = capsys.readouterr().out
    assert "covers 2 of 10 rows" in printed and "1 replies ran out" in printed
    assert "\x1b" not in printed


def test_no_known_column_of_answers_names_the_flag(written):
    with pytest.raises(SystemExit, match="--answer-column.*'Solution'"):
        run_main("evaluate.py", "--data", written({"question": "1+1", "Solution": 2}))


def test_the_models_own_replies_are_never_the_key(written, tmp_path, capsys):
    rows = tmp_path / "rows.jsonl"
    run_main(
        "evaluate.py", "--data", written({"prompt": "What is 2+3?", "answer": 6}), "--rows", rows
    )
    assert read_examples(rows)[0][0].answer == "6"
    capsys.readouterr()
    run_main("sample.py", "--json", "What is 2+3?")
    assert read_examples(written(json.loads(capsys.readouterr().out)))[0][0].answer == ""


def test_rows_replaces_only_its_own_kind(tmp_path):
    for name, contents in [("a.pt", b"PK\x03\x04"), ("a.jsonl", b'{"prompt": "a", "answer": 1}\n')]:
        (tmp_path / name).write_bytes(contents)
        with pytest.raises(SystemExit, match="would overwrite"):
            run_main("evaluate.py", "--count", 1, "--rows", tmp_path / name)
        assert (tmp_path / name).read_bytes() == contents
    for count in (2, 1):
        run_main("evaluate.py", "--count", count, "--rows", tmp_path / "rows.jsonl")
    assert len((tmp_path / "rows.jsonl").read_bytes().splitlines()) == 1


def to_imitate(path):
    return [row.completion for row in Batches(CommonSettings(data=path), "", 1, True).rows]


@pytest.mark.parametrize(
    ("row", "learnt"),
    [
        ({"completion": "17"}, "Answer: 17"),
        ({"completion": f"{CALL}17[EOS]"}, f"{CALL}Answer: 17"),
        ({"completion": CALL, "answer": 17}, f"{CALL}Answer: 17"),
        ({"completion": "Add them.", "answer": 17}, "Add them. Answer: 17"),
        ({"answer": "8+9=17\n#### 17"}, "8+9=17 Answer: 17"),
        ({"answer": "8+9=<<8+9=17>>17\n#### 17"}, f"{CALL}Answer: 17[EOS]"),
        ({"completion": "Sorry, I cannot work that out."}, "Sorry, I cannot work that out."),
        ({"completion": f"{CALL}Answer: 17[EOS]", "answer": 17}, f"{CALL}Answer: 17[EOS]"),
    ],
)
def test_a_plain_answer_gets_its_marker(written, row, learnt):
    assert to_imitate(written({"prompt": WHOLE} | row)) == [learnt]


@pytest.mark.parametrize(
    ("completion", "cause"),
    [("She has 17 figs.", "`Answer: 17` nor `Sorry"), ("Answer: 1 Answer: 2", "neither one")]
    + [(f"Answer: {text}", "more than a value") for text in ("", "17 figs", "yes", "17\nBye!")]
    + [(CALL.replace("17", "17.0") + "Answer: 17", "not what the tool gives")],
)
def test_a_completion_that_would_teach_the_wrong_thing_is_refused(written, completion, cause):
    with pytest.raises(InputError, match=cause):
        to_imitate(written({"prompt": WHOLE, "completion": completion}))


def test_notes_for_a_calculator_must_reach_the_answer(written, capsys):
    workings = "<<8+9=17>>, <<17/2=8.5>>", "<<8+9=17>>, half is", "<<8+8=8.5>>", "<<8/0=1>>", "so"
    path = written(*({"question": WHOLE, "answer": f"{text} #### 8.5"} for text in workings))
    halved = "[SYMPY]17/2[CAPABILITY_STOP]17/2[CAPABILITY_STOP]"
    assert to_imitate(path) == [f"{CALL}{halved}Answer: 17/2[EOS]"]
    assert "4 with calls that do not reach its answer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "usable"),
    [
        ({"question": "Who won?", "answer": None}, True),
        ({"question": "Make 24.", "answer": None, "metadata": {"target": 24}}, False),
        ({"prompt": "Solve x^2 = 9.", "answer": "-3, 3"}, True),
        ({"prompt": "Put 9, 4, 7 from low to high.", "answer": "4, 7, 9"}, False),
        ({"prompt": "What comes next: 2, 4, 6?", "answer": "8, 10"}, False),
        ({"prompt": "Solve x + y = 5 and x - y = 1.", "answer": "3, 2"}, False),
        ({"prompt": "a + b = 5 and a - b = 1. Find a and b.", "answer": "3, 2"}, False),
        ({"prompt": "Solve 2a + b = 8 in primes.", "answer": "3, 2"}, False),
        ({"prompt": "List the first three terms of 2n+1", "answer": "3, 5, 7"}, False),
        ({"prompt": "Evaluate 2x+1 at 1, 2, 3.", "answer": "3, 5, 7"}, False),
        ({"prompt": "Give the sum and product of the roots of x^2-5x+6.", "answer": "5, 6"}, False),
        ({"prompt": "Solve x^2 = 9, larger root first.", "answer": "3, -3"}, False),
        ({"prompt": "If 2x = 6, find x+1, x+2.", "answer": "4, 5"}, False),
        ({"prompt": "What is a if a^2 = 9?", "answer": "-3, 3"}, True),
        ({"prompt": "x^2 - 5x + 6 = 0", "answer": "2, 3"}, True),
        ({"question": "Add N_00 and N_01.", "Numbers": "4", "answer": 9}, False),
        ({"question": ASKED, "text": f"{WHOLE} 17", "answer": 17}, False),
    ],
)
def test_a_row_is_kept_only_if_it_can_be_graded_rightly(written, row, usable):
    path = written({"prompt": WHOLE, "answer": 17}, row)
    assert len(Batches(CommonSettings(data=path), "", 1).rows) == 1 + usable


def test_count_takes_a_sample_of_a_file(written, capsys):
    path = written(*({"prompt": f"What is {n}+1?", "answer": n + 1} for n in range(5)))
    run_main("evaluate.py", "--data", path, "--count", 2)
    assert "covers 2 of 5 rows" in capsys.readouterr().out


def test_on_a_full_disk_the_score_is_printed_and_the_old_rows_stay(tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    flags = "--tasks", "operations", "--count", 2, "--rows", tmp_path / "rows.jsonl"
    run_main("evaluate.py", *flags)
    old, table = (tmp_path / "rows.jsonl").read_bytes(), capsys.readouterr().out
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SystemExit, match="No space.*rows.jsonl"):
        run_main("evaluate.py", *flags)
    assert (tmp_path / "rows.jsonl").read_bytes() == old and capsys.readouterr().out == table
    assert "questions: held-out wordings" in table


def test_every_piped_question_gets_its_line():
    lines = ["20 ➗ 5", "9 ‰ of 4000", "1+" * 10**6, "What is 2+3? 😊"]
    env = os.environ | {"PYTHONUTF8": "1"}
    result = run_script("sample.py", "--json", input="\n".join(lines), env=env)
    replies = list(map(json.loads, result.stdout.splitlines()))
    assert [reply["answer"] for reply in replies] == ["4", None, None, "5"]
    assert "‰" in replies[1]["cause"] and "--max-len" in replies[2]["cause"]
    assert len(result.stdout) < 30_000
