import re

from conftest import ROOT

from tinyreasoner.datafiles import read_examples


def test_the_python_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/design.md").read_text("utf-8"), re.S)
    exec(code, {})
    assert "Answer: 42[EOS]" in capsys.readouterr().out


def test_the_example_files_read():
    assert len(read_examples(ROOT / "data/examples/questions.csv")) == 6
    rows = read_examples(ROOT / "data/examples/demonstrations.jsonl")
    assert [row.answer for row in rows] == ["6000", "1234.5", None]
