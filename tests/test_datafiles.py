import json
from functools import partial

from tinyreasoner import InputError, transcript
from tinyreasoner.datafiles import formats, read_examples
from tinyreasoner.example import Example
from tinyreasoner.run.batches import read_usable
from tinyreasoner.run.settings import CommonSettings

import pytest

CLEAN = [("Add 1, 2", "3"), ("Half of 5?", "2.5")]


@pytest.fixture
def read(tmp_path):
    def read(name, contents, **options):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return read_examples(path, **options)[0]

    return read


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.jsonl", '{"prompt":"Add 1, 2","answer":"3"}\n\n{"Question":"Half of 5?","answer":2.5}'),
        (
            "a.json",
            '\ufeff[{"prompt":"Add 1, 2","answer":3},\n{"prompt":"Half of 5?","answer":25e-1}]',
        ),
        ("a.csv", 'prompt,answer\r\n"Add 1, 2",3\r\n,\r\n\r\nHalf of 5?, 2.5\r\n'),
        ("a.csv", 'sep=\nprompt,answer\n"Add 1, 2",3\nHalf of 5?,2.5'),
        ("a.CSV", "\ufeff Question ;ANSWER;;\nAdd 1, 2;3;;\nHalf of 5?;2,5;;\n"),
        ("a.csv", "sep=;\nprompt;answer\nAdd 1, 2;3\nHalf of 5?;2,5\n"),
        ("a.csv", 'My quiz, week 2\n,\nid,prompt,answer\n1,"Add 1, 2",3\n2,Half of 5?,$2.5\n'),
        ("a.csv", 'prompt,answer\r"Add 1, 2",3\rprompt,answer\rHalf of 5?,2.5'),
        ("a.txt", 'prompt\tanswer\n"Add 1, 2"\t３\nHalf of 5?\t2.5\n\ufeffprompt\tanswer'),
        ("a.tsv", "text\tanswer\nAdd 1, 2\t1+2=3 #### 3\nHalf of 5?\t2.5\n"),
    ],
)
def test_files_as_people_save_them(read, name, contents):
    assert [(row.prompt, row.answer) for row in read(name, contents)] == CLEAN


@pytest.mark.parametrize(
    ("cell", "answer"),
    [("1,234,567", "1234567"), ("1,234.5", "1234.5"), ("1.234,5", "1234.5"), ("1 234", "1234")]
    + [("1.234", "1.234"), ("−3", "-3"), ("+3", "3"), ("1.5E+3", "1500"), ("TRUE", "True")]
    + [(False, "False"), ("so #### 1,234", "1234"), ("-2, 2", "-2, 2"), ("x²", "x^2"), (0, "0")]
    + [
        ("-1½", "-3/2"),
        ("3x^2+2(x+1)", "3*x^2+2*(x+1)"),
        (None, None),
        ("", ""),
        (10**30 + 1, "1" + "0" * 29 + "1"),
    ],
)
def test_answers(read, cell, answer):
    assert read("a.jsonl", json.dumps({"prompt": "q", "answer": cell}))[0].answer == answer


def test_a_files_other_numbers_settle_its_decimal_commas(read):
    assert read("a.csv", "prompt;answer\na;1,234\nb;0,125\n")[0].answer == "1.234"


@pytest.mark.parametrize(
    ("separator", "cells", "mark", "answers"),
    [
        (",", ["7,000", "0.25"], "", "7000 0.25"),
        (",", ["$3,400", "12"], "", "3400 12"),
        (",", ["7,000 (nails)", "2,345,678"], "", "7000 2345678"),
        (",", ["7,000", "3.142"], ".", "7000 3.142"),
        (";", ["7.000", "2,5"], "", "7000 2.5"),
        (";", ["7.000", "1.234.567"], "", "7000 1234567"),
        (";", ["7.125", "0.5"], "", "7.125 0.5"),
        (";", ["7.000"], ",", "7000"),
        ("\t", ["2,5", "1,125"], ",", "2.5 1.125"),
    ],
)
def test_thousands_are_settled_by_the_column_or_the_flag(read, separator, cells, mark, answers):
    text = "\n".join([f"prompt{separator}answer", *(f'q{separator}"{cell}"' for cell in cells)])
    assert [row.answer for row in read("a.csv", text, decimal_mark=mark)] == answers.split()


def test_a_json_number_has_no_thousands(read):
    assert read("a.json", '{"prompt": "q", "answer": 1.125}', decimal_mark=",")[0].answer == "1.125"


def test_quotes_in_an_unquoted_tsv_stay_text(read):
    prompts = ['"apple" means?', '"open', 'a nail of 2"']
    text = "prompt\tanswer\n" + "".join(f"{prompt}\t1\n" for prompt in prompts)
    assert [row.prompt for row in read("a.tsv", text)] == prompts


def test_lines_above_the_header_are_reported(read, capsys):
    read("a.csv", "Quiz\nprompt,answer\na,1\n")
    assert "the header is line 2" in capsys.readouterr().err


def test_chat_text_and_named_columns(read):
    messages = [{"role": role, "content": role} for role in ("System", "user", "Assistant")]
    assert read("a.jsonl", json.dumps({"messages": messages})) == [
        Example("user", "", "Assistant", place="line 1")
    ]
    assert read("a.txt", "one\n\n two \n")[1] == Example("two", is_text=True, place="line 3")
    (row,) = read("a.csv", "prompt,My Q,gold\nx,q,1\n", prompt_column="my_q", answer_column="Gold")
    assert (row.prompt, row.answer) == ("q", "1")
    assert read("a.txt", "é".encode("utf-16"), encoding="utf-16")[0].prompt == "é"


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", "prompt,answer\nAdd 1, 2,3\n", "line 2: .*more cells"),
        ("a.csv", 'prompt,answer\n"open,1\nb,2\n', "line 2: cannot read"),
        ("a.csv", "problem,gold\na,1\n", "--prompt-column.*'problem', 'gold'"),
        ("a.csv", "prompt,answer,Answer\na,1,2\n", "twice"),
        ("a.csv", "prompt,question\na,b\n", "both"),
        ("a.csv", "prompt\n" + "x" * 200_000, "line 2: .*limit"),
        ("a.csv", "prompt\né".encode("cp1252"), "--encoding"),
        ("a.csv", "prompt\na".encode("utf-16-le"), "--encoding"),
        ("a.csv", "", "no rows"),
        ("a.xlsx", "", "must end in"),
        ("a.json", '[{"prompt":"a"},\n{"prompt":b},\n{"prompt":"c"}]', "not valid JSON.*line 2"),
        ("a.csv", 'prompt,answer\na,1\n"b "c"\nd",2\n', "line 3: cannot read"),
        ("a.jsonl", '{"prompt":"a","prompt":"b"}', "twice"),
        ("a.jsonl", '{"prompt":"a","answer":{"b":1}}', "expected text or a number"),
        ("a.parquet", "", "read_parquet"),
        ("a.XML", "", "read_xml.*xpath"),
        ("a.jsonl", '{"prompt":"a","answer":1e999999999}', "expected text or a number"),
        ("a.jsonl", '{"messages":[{"said":"a"}]}', "a role and a content"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[1]", "item 1: .*object"),
        ("a.txt", "x" * 200_000, "line 1: .*limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_files_get_a_message_that_names_the_cause(read, name, contents, message):
    with pytest.raises(InputError, match=message):
        read(name, contents)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.csv", 'prompt,answer\na,1\nb,"1,234"\n', "--decimal-mark"),
        ("a.csv", "prompt;answer\na;12\nb;7.000\n", "--decimal-mark"),
        ("a.csv", "prompt;answer\na;2,5\nb;0.5\nc;1.234\n", "ambiguous"),
        ("a.csv", "prompt;answer\na;2,5\nb;1,234.5\nc;1,234", "ambiguous"),
        ("a.tsv", "prompt\tanswer\na\t1\nb\t-2,2\n", "ambiguous"),
        ("a.csv", "prompt,answer\na,1\nb,1.23457E+11\n", "rounded"),
        ("a.csv", 'instruction,output\na,1\nb,"4,5,6"\n', "ambiguous"),
        ("a.jsonl", '{"prompt":"a","answer":1}\n{"prompt":"q","answer":"1,5"}', "ambiguous"),
        ("a.jsonl", '{"prompt":"a","answer":1}\n{"answer":2}', "no column called prompt"),
        ("a.jsonl", '{"prompt":"a","answer":1}\n{"prompt":{"b":1},"answer":2}', "expected text"),
    ],
)
def test_an_odd_row_has_a_fault_and_the_others_are_read(read, name, contents, cause):
    *others, odd = read(name, contents)
    assert all(row.answer for row in others) and not odd.answer and cause in odd.fault


def test_limits_and_options(read, monkeypatch):
    with pytest.raises(InputError, match="no column called gold"):
        read("a.csv", "prompt,answer\na,1\n", answer_column="gold")
    with pytest.raises(InputError, match="--encoding klingon"):
        read("a.txt", "a", encoding="klingon")
    monkeypatch.setattr(formats, "MAX_ROWS", 2)
    for name, contents in ("a.txt", "a\nb\nc\n"), ("a.json", json.dumps([{"prompt": "a"}] * 3)):
        with pytest.raises(InputError, match="over the limit of 2 lines"):
            read(name, contents)
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 3)
    with pytest.raises(InputError, match="over the limit"):
        read("a.txt", "abcd")


def test_unusable_rows_are_reported(tmp_path, capsys):
    rows = [
        "good,Answer: 1",
        "none,",
        ",Answer: 1",
        "long," + "x" * 50,
        "open,[SYMPY]1[CAPABILITY_STOP]1",
    ]
    (tmp_path / "a.csv").write_text("\n".join(["prompt,completion", *rows, "bos,[BOS]"]), "utf-8")
    settings = CommonSettings(data=str(tmp_path / "a.csv"))
    usable, left_out = read_usable(settings, partial(transcript.fault, max_len=40))
    assert [row.prompt for row in usable] == ["good"]
    warning, first = capsys.readouterr().err.splitlines()
    assert "kept 1 of 6 rows" in warning and sum(left_out.values()) == 5
    assert first.endswith("'completion' as completion. First: 'good' -> 'Answer: 1'")
    for part in ("no completion (line 3)", "no prompt (line 4)", "40 (line 5)", "line 6", "line 7"):
        assert part in warning
    with pytest.raises(InputError, match="no usable row: 5 with bad luck"):
        read_usable(settings, lambda row: "bad luck")


def test_plain_text_is_learnt_whole(tokenizer):
    ids, mask = transcript.encode(Example("a[EOS]", is_text=True), tokenizer)
    assert len(ids) == 8 and mask == [True] * 7


@pytest.mark.parametrize(
    ("name", "odd", "cause"),
    [("a.csv", "Add 1, 2,3", "more cells"), ("a.csv", '"Pi" is?,3', "stray quote")]
    + [("a.jsonl", line, "not a JSON object") for line in ("null", "7", "true")]
    + [("a.jsonl", line, "not valid") for line in ('{"prompt":"c', '{"prompt":', "{", '"a":1}')]
    + [("a.jsonl", '{"prompt":"c","info":{"a":1,"a":2}}', "twice")]
    + [("a.jsonl", '{\n  "prompt": "c"\n  "info": [\n    {"text": "d"}\n  ]\n}', "not valid")],
)
def test_a_malformed_row_is_counted_and_its_neighbours_are_read(read, name, odd, cause):
    head, good = ("prompt,answer", "a,1") if name == "a.csv" else ("", '{"prompt":"a","answer":1}')
    before, row, after = read(name, "\n".join([head, good, odd, good]))
    assert before[:2] == after[:2] == ("a", "1")
    assert (row.prompt, row.place) == ("", "line 3") and cause in row.fault


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_objects_may_span_lines_or_share_one(read, indent):
    row = json.dumps({"prompt": "a", "answer": [1], "info": [{"b": {"c": 2}}, 3]}, indent=indent)
    assert [row[:2] for row in read("a.json", f"{row}\n{row} {row}")] == [("a", "1")] * 3
