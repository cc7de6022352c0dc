import json
import os
import re
import shutil
import subprocess
from html import unescape

from tinyreasoner import InputError

import pytest
import report
from conftest import ROOT, run_main
from lab import chart, results

MARKUP = "</script><img src=x onerror=document.write(1)><!-- @TABLE@ [EOS]"
QUESTIONS = [("What is 12 times 34?", 408), (MARKUP, 1)]
NAME = "a&b @RUNS@" if os.name == "nt" else "<b>a&b @RUNS@"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A GRPO run that logged its evaluations."""
    folder = tmp_path_factory.mktemp("report")
    rows = [json.dumps({"prompt": prompt, "answer": answer}) for prompt, answer in QUESTIONS]
    (folder / "q.jsonl").write_text("\n".join(rows), encoding="utf-8")
    flags = "--tasks", "signs", "--steps", 2, "--batch-size", 1, "--eval-every", 1, "--max-len", 160
    files = "--init", ROOT / "models/sft_model.pt", "--eval-data", folder / "q.jsonl"
    run_main("train_grpo.py", *flags, *files, "--out", folder / NAME)
    return folder / NAME


def embedded(page):
    return re.search(r'id="runs">(.*?)</script>', page)[1]


def rows_of(page):
    return [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr><td>.*", page)]


def test_it_holds_the_replies_as_text_with_their_writers_and_sources(trained):
    page = report.write(trained).path.read_text("utf-8")
    assert "<" not in embedded(page) and "<img" not in page and "<b>" not in page
    assert not re.search(r"(src|href)=.?(http|//)", page)
    (run,) = json.loads(embedded(page))
    assert run["name"] == str(trained) and [stop["step"] for stop in run["stops"]] == [0, 1, 2]
    product, markup = run["stops"][0]["replies"]
    assert markup["tokens"][1 : 1 + len(MARKUP)] == list(MARKUP)
    assert product["places"] == "q" * 22 + "w" + "c" * 6 + "r" * 4 + "w" * 12
    sources = {at: source for at, source, share in product["copies"] if share > 50}
    assert [sources.get(at) for at in range(23, 28)] == [9, 10, None, 18, 19]  # 12*34
    assert rows_of(page)[0][1:3] + rows_of(page)[0][4:5] == ["GRPO", "2", "50.0%"]


def test_stored_runs_get_curves_and_no_made_up_accuracy(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/1/stopped", tmp_path / "stopped")
    page = report.write(folder).path.read_text("utf-8")
    assert [row[1] for row in rows_of(page)] == ["GRPO", "BCO", "PPO", "SFT"]
    assert {cell for row in rows_of(page) for cell in row[3:]} == {"–"}
    (loss,) = (svg for svg in page.split("<svg") if "<title>SFT loss" in svg)
    assert loss.count("<polyline") == 1


def test_the_table_says_only_what_was_measured(trained, tmp_path):
    def row(folder):
        return rows_of(report.write(folder).path.read_text("utf-8"))[0][2:]

    folder = shutil.copytree(trained, tmp_path / "seed-of-doubt")
    first, second, last = (folder / "evaluations.jsonl").read_text("utf-8").splitlines(True)
    (folder / "replies.jsonl").write_text('{"step": 0, "text": "no ids"}\n', encoding="utf-8")
    (folder / "evaluations.jsonl").write_text(first, encoding="utf-8")
    assert row(folder)[::3] == ["2", "50.0% at step 0"]
    other = json.dumps(json.loads(last) | {"questions": "b.csv", "accuracy": 0.25}) + "\n"
    (folder / "evaluations.jsonl").write_text(first + second + other, encoding="utf-8")
    assert row(folder) == ["2", "2 of b.csv", "–", "25.0%"]
    assert results.find_runs([folder, tmp_path]) == {str(folder): [folder]}


def test_a_long_run_is_thinned_to_fit_and_keeps_both_ends(trained, tmp_path, monkeypatch):
    for log in ("metrics", "evaluations", "replies"):
        last = json.loads((trained / f"{log}.jsonl").read_bytes().splitlines()[-1])
        lines = [json.dumps(last | {"step": step}) + "\n" for step in range(2001)]
        (tmp_path / f"{log}.jsonl").write_text("".join(lines), encoding="utf-8")
    monkeypatch.setattr(report, "MAX_BYTES", 40_000)
    path = report.write(tmp_path).path
    first, *between, last = json.loads(embedded(path.read_text("utf-8")))[0]["stops"]
    assert path.stat().st_size < 40_000 and between and (first["step"], last["step"]) == (0, 2000)
    monkeypatch.setattr(report, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="do not fit"):
        report.write(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("report.html", "mine", "not a file of ours"),
        ("metrics.jsonl", "[1]\n", "metrics.jsonl is not a run's log"),
        ("replies.jsonl", '{"stop": 0}\n', "replies.jsonl is not a run's log"),
        ("evaluations.jsonl", "junk\n", "evaluations.jsonl is not a run's log"),
        ("config.json", "[]", "config.json is not a run's settings"),
    ],
)
def test_a_foreign_file_is_named_and_kept(name, text, cause, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    (folder / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        report.write(folder)
    assert (folder / name).read_text("utf-8") == text


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0], [0, 0.2]),
        ([11, 96], [0, 20, 40, 60, 80, 100]),
        ([-0.1, 0.3], [-0.1, 0, 0.1, 0.2, 0.3]),
    ],
)
def test_ticks_are_round_and_span_the_values(values, ticks):
    assert chart.ticks(values) == pytest.approx(ticks)


@pytest.mark.skipif(not (shutil.which("chromium") or os.environ.get("CI")), reason="no chromium")
def test_a_browser_draws_it_with_no_error(trained, tmp_path):
    slide = "byId('stop').value = 1; byId('stop').oninput()"
    page = report.write(trained).path.read_text("utf-8") + f"<script>{slide}</script>"
    (path := tmp_path / "page.html").write_text(page, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
    flags += "--disable-background-networking --disable-component-update --enable-logging=stderr"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    seen = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, timeout=120)
    assert "CONSOLE" not in seen.stderr and "<img" not in seen.stdout
    assert MARKUP in unescape(seen.stdout) and "step 1: " in seen.stdout
    assert '<span class="r">408</span>' in seen.stdout and "% from 9</title>" in seen.stdout
