import os

from tinyreasoner import dispatch_capability
from tinyreasoner.capabilities import dictionary

import pytest
from conftest import run_script

APPLE = "fruit with red or yellow or green skin and sweet to tart crisp whitish flesh"


def define(word):
    return dispatch_capability("DEFINE", word)


def test_the_first_sense_without_its_examples():
    assert define("apple") == APPLE
    assert define("frugal") == "avoiding waste"


@pytest.mark.parametrize(
    ("word", "base"),
    [("Apples", "apple"), ("geese", "goose"), ("was", "been"), (" “Ice  Creams” ", "ice_cream")]
    + [("banks", "bank"), ("numbers", "number"), ("gates", "gate"), ("fire-engine", "fire engine")]
    + [("gave up", "give up"), ("looked up", "look up"), ("attorneys general", "attorney general")],
)
def test_base_forms(word, base):
    assert define(word) == define(base) and not define(word).startswith("error")


def test_the_word_itself_comes_first_and_endings_make_no_false_friends():
    assert define("glasses") != define("glass")
    assert "Pacific" not in define("was") and "department" not in define("does")
    assert {define(word) for word in ("lest", "its", "xqzzy", "../x")} == {"error: unknown word"}


def test_a_capital_asks_for_the_proper_name():
    assert "botanist" in define("Banks") and "France" in define("Nice") != define("nice")
    assert define("paris") == define("Paris")  # which has no common reading


def test_a_gloss_that_was_cut_shows_it(monkeypatch):
    words = list(dictionary.lemmas("noun"))[::50]
    cut = list(map(define, words))
    monkeypatch.setattr(dictionary, "MAX_GLOSS", 10**4)
    changed = [short for short, word in zip(cut, words) if short != define(word)]
    assert changed and all(short.endswith("...") for short in changed)


def test_every_gloss_is_short_and_printable():
    glosses = [define(lemma) for lemma in list(dictionary.lemmas("noun"))[::7]]
    assert all(
        0 < len(gloss) <= 210 and gloss.isascii() and gloss.isprintable() for gloss in glosses
    )
    assert max(map(len, glosses)) > 200 and not any(g.startswith("error:") for g in glosses)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_wnsearchdir_with_either_line_end(tmp_path, line_end):
    first = "  1 a licence\n"
    for part in dictionary.PARTS_OF_SPEECH:
        for name, text in {
            f"data.{part}": f'{first}{len(first):08} 03 n 01 apple 0 000 | made up; "so"  \n',
            f"index.{part}": f"{first}apple n 1 0 1 0 {len(first):08}  \n",
            f"{part}.exc": "",
        }.items():
            (tmp_path / name).write_bytes(text.replace("\n", line_end).encode())
    env = os.environ | {"WNSEARCHDIR": str(tmp_path)}
    assert "apple -> made up\n" in run_script("sample.py", "Define apple.", env=env).stdout


def test_missing_data_stops_a_command_at_its_start(tmp_path):
    env = os.environ | {"WNSEARCHDIR": str(tmp_path)}
    result = run_script("train_sft.py", "--out", tmp_path / "run", env=env)
    assert result.returncode == 1 and not (tmp_path / "run").exists()
    assert "wn==0.0.23" in result.stderr and len(result.stderr.splitlines()) == 1
