import json

from tinyreasoner import Example, InputError
from tinyreasoner.run.settings import CommonSettings

import pytest
from algorithms.preference_files import read_preferences
from algorithms.preferences import from_group

GOOD, BAD = "[SYMPY]1+1[CAPABILITY_STOP]2[CAPABILITY_STOP]Answer: 2", "Answer: 3"
USER = {"role": "user", "content": "1+1?"}


def said(text):
    return {"role": "assistant", "content": text}


def read(tmp_path, text, name="a.jsonl"):
    (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return read_preferences(str(tmp_path / name), CommonSettings(), [])


def learnt(reply, tokenizer):
    return tokenizer.decode(token for token, own in zip(reply.row.ids[1:], reply.row.mask) if own)


@pytest.mark.parametrize(
    "row",
    [
        {"Question": "1+1?", "Chosen": GOOD, "Rejected ": BAD},
        {"chosen": f"1+1?[REPLY]{GOOD}", "rejected": f"1+1?[REPLY]{BAD}"},
        {"chosen": f"1+1? {GOOD}", "rejected": f"1+1? {BAD}"},
        {"chosen": f"1+1?{GOOD}", "rejected": f"1+1?{BAD}"},
        {"prompt": [USER], "chosen": [said(GOOD)], "rejected": [said(BAD)]},
        {"chosen": [USER, said(GOOD)], "rejected": [USER, said(BAD)]},
        {"prompt": "1+1?", "chosen": [USER, said(GOOD)], "rejected": [USER, said(BAD)]},
    ],
)
def test_every_form_of_a_pair_reads_alike(row, tmp_path, tokenizer):
    ((chosen, rejected),) = read(tmp_path, row)
    assert tokenizer.decode(rejected.row.ids) == "[BOS]1+1?[REPLY]Answer: 3[EOS]"
    assert learnt(chosen, tokenizer) == "[SYMPY]1+1[CAPABILITY_STOP]Answer: 2[EOS]"
    assert (chosen.good, rejected.good) == (True, False)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ({"prompt": "1+1?", "completion": BAD, "label": False}, "a.json"),
        ({"prompt": [USER], "completion": [said(BAD)], "label": 0}, "a.json"),
        ({"messages": [USER, said(BAD)], "label": "false"}, "a.json"),
        ("\ufeffPrompt;Completion;Label\r\n;;\r\n1+1?;Answer: 3;FALSE\r\n", "a.csv"),
    ],
)
def test_every_form_of_a_labelled_reply_reads_alike(text, name, tmp_path, tokenizer):
    ((reply,),) = read(tmp_path, text, name)
    assert tokenizer.decode(reply.row.ids) == "[BOS]1+1?[REPLY]Answer: 3[EOS]" and not reply.good


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            {"prompt": "q", "completion": "a", "label": "maybe"},
            "1 with a label that is neither .*line 1",
        ),
        ({"prompt": "q", "chosen": "a"}, "1 with no completion"),
        ({"chosen": "a", "rejected": "b"}, "1 with no prompt"),
        ({"chosen": str([USER, said("a")]), "rejected": str([USER, said("b")])}, "as JSONL"),
        ({"prompt": "q", "better": "a"}, "needs the columns"),
        ({"prompt": "q", "chosen": "a", "rejected": "b", "ref_chosen_logps": 2}, "at most 0"),
    ],
)
def test_a_bad_row_gets_a_message(row, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, row)


def test_an_odd_row_does_not_stop_the_others(tmp_path, capsys):
    rows = [{"prompt": "1+1?", "completion": GOOD, "label": label} for label in ("so-so", True)]
    assert len(read(tmp_path, rows)) == 1 and "kept 1 of 2" in capsys.readouterr().err
    assert len(read(tmp_path, f'{{"prompt":\nnull\n{json.dumps(rows[1])}')) == 1
    assert "kept 1 of 3" in capsys.readouterr().err


def test_rollouts_become_preferences_by_the_checker(scripted, tokenizer):
    group, all_wrong = (
        [scripted(Example("q", right), f"Answer: {n}[EOS]") for n in (3, 2, 2)] for right in "24"
    )
    ((chosen, rejected),) = from_group(group, paired=True)
    assert [learnt(reply, tokenizer)[8] for reply in (chosen, rejected)] == ["2", "3"]
    assert [reply.good for (reply,) in from_group(group, paired=False)] == [False, True]
    assert from_group(all_wrong, paired=False) == from_group(all_wrong, paired=True) == []
