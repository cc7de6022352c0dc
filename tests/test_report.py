import json
import os
import re
import shutil
from xml.etree import ElementTree

from tinyreasoner import InputError
from tinyreasoner.model import checkpoint
from tinyreasoner.run import display

import numpy as np
import pytest
import report
import torch
from conftest import ROOT, run_main
from reporting import chart, results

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
    assert rows_of(page)[0][1::2] == ["GRPO", "2", "50.0%"]
    assert [product["expected"], markup["expected"]] == ["408", "1"]


def test_stored_runs_get_curves_and_no_made_up_accuracy(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/1/stopped", tmp_path / "stopped")
    page = report.write(folder).path.read_text("utf-8")
    assert [row[1] for row in rows_of(page)] == ["GRPO", "BCO", "PPO", "SFT"]
    assert {cell for row in rows_of(page) for cell in row[4:]} == {"–"}
    (loss,) = (svg for svg in page.split("<svg") if "<title>SFT loss" in svg)
    assert loss.count("<circle") == 2


def test_the_table_says_only_what_was_measured(trained, tmp_path):
    def row(folder):
        return rows_of(report.write(folder).path.read_text("utf-8"))[0][3:]

    folder = shutil.copytree(trained, tmp_path / "seed-of-doubt")
    first, second, last = (folder / "evaluations.jsonl").read_text("utf-8").splitlines(True)
    (folder / "replies.jsonl").write_text('{"step": 0, "text": "no ids"}\n', encoding="utf-8")
    (folder / "evaluations.jsonl").write_text(first, encoding="utf-8")
    assert row(folder)[::3] == ["2", "unfinished: 50.0% at step 0"]
    other = json.dumps(json.loads(last) | {"questions": "b.csv", "accuracy": 0.25}) + "\n"
    (folder / "evaluations.jsonl").write_text(first + second + other, encoding="utf-8")
    assert row(folder) == ["2", "2 of b.csv", "–", "25.0%"]
    assert results.find_runs([folder, tmp_path]) == {str(folder): [folder]}


def test_a_score_whose_weights_were_never_saved_is_not_the_end(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "killed")
    assert "unfinished" not in rows_of(report.write(folder).path.read_text("utf-8"))[0][-1]
    contents = checkpoint.read(folder / "resume.pt")
    contents["training"]["step"] = 0
    torch.save(contents, folder / "resume.pt")
    assert rows_of(report.write(folder).path.read_text("utf-8"))[0][-1].startswith("unfinished")


@pytest.mark.parametrize("value", ["null", "Infinity", "-Infinity", "NaN", "1e999", '"high"', "[]"])
def test_a_value_that_is_no_number_was_not_measured(value, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    for log in (folder / "metrics.jsonl", folder / "evaluations.jsonl"):
        text = log.read_text("utf-8")
        text = re.sub(r'"(reward|kl|calls|accuracy)": [^,}]+', rf'"\1": {value}', text, count=3)
        log.write_text(text, encoding="utf-8")
    page = report.write(folder).path.read_text("utf-8")
    assert [stop["step"] for stop in json.loads(embedded(page))[0]["stops"]] == [2]
    assert "<title>reward" in page and not re.search(r"\b(nan|inf)\b", page)


def test_a_run_follows_its_start_and_own_metrics_are_drawn(tmp_path):
    for name, start in ("a", "b/model.pt"), ("b", "c/model.pt"), ("c", ""), ("d", "d/model.pt"):
        (tmp_path / name).mkdir()
        config = {"tasks": "", "data": "", "init": start, "metrics": ["calls", "<i>mine"]}
        (tmp_path / name / "config.json").write_text(json.dumps(config), encoding="utf-8")
        (tmp_path / name / "metrics.jsonl").write_text('{"step": 1, "<i>mine": 2}\n', "utf-8")
    page = report.write(tmp_path).path.read_text("utf-8")
    assert [row[0][-1] for row in rows_of(page)] == list("cbad")
    assert "<title>&lt;i&gt;mine in training" in page and "<i>" not in page


@pytest.mark.parametrize("points", [2, 3])
def test_two_measurements_are_not_joined_by_a_line(points):
    drawn = chart.chart({"title": {"run": [(np.arange(points), np.arange(points))]}})
    assert drawn.count("<circle") == points and ("<polyline" in drawn) == (points > 2)


def test_the_share_written_afresh_is_not_what_small_sources_leave(scripted, tokenizer, monkeypatch):
    rollout = scripted("a" * 30, "a[EOS]")
    spread_out = torch.cat([torch.zeros(tokenizer.vocab_size), torch.ones(40) / 40])
    monkeypatch.setattr(display, "pointer_shares", lambda *_: [spread_out, spread_out + 0.1])
    assert display.copies(None, tokenizer, rollout) == [(33, None, 100)]  # the end, and not the a


def test_a_long_run_is_thinned_to_fit_and_keeps_both_ends(trained, tmp_path, monkeypatch):
    for log in ("metrics", "evaluations", "replies"):
        last = json.loads((trained / f"{log}.jsonl").read_bytes().splitlines()[-1])
        lines = [json.dumps(last | {"step": step}) + "\n" for step in range(2001)]
        (tmp_path / f"{log}.jsonl").write_text("".join(lines), encoding="utf-8")
    monkeypatch.setattr(report, "MAX_BYTES", 60_000)
    path = report.write(tmp_path).path
    first, *between, last = json.loads(embedded(path.read_text("utf-8")))[0]["stops"]
    assert path.stat().st_size < 60_000 and between and (first["step"], last["step"]) == (0, 2000)
    monkeypatch.setattr(report, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="do not fit"):
        report.write(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("report.html", "mine", "not a file of ours"),
        ("metrics.jsonl", "[1]\n", "metrics.jsonl is not a run's log"),
        ("replies.jsonl", '{"stop": 0}\n', "replies.jsonl is not a run's log"),
        ("metrics.jsonl", '{"step": null}\n', "metrics.jsonl is not a run's log"),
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


@pytest.fixture(scope="module")
def browser():
    if not os.environ.get("CI"):  # where it must run
        pytest.importorskip("playwright")
        if not shutil.which("chromium"):
            pytest.skip("no chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def tab(browser, trained, tmp_path):
    """The page of two runs. An error in its console fails the test."""
    path = report.write(shutil.copytree(trained, tmp_path / "first"), trained).path
    errors, tab = [], browser.new_page()
    tab.on("console", lambda message: errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.goto(path.as_uri())
    yield tab
    tab.close()
    assert errors == []


def test_a_browser_shows_text_as_text_and_the_answer_to_a_wrong_card(tab):
    product, markup = tab.locator(".reply").all_inner_texts()
    assert MARKUP in markup and "A right one: 1" in markup and not tab.locator("img").count()
    assert "12*34 → 408" in product and "first 2 of the 2 held-out" in tab.inner_text("#sample")
    assert "% from What is «1»2 times" in tab.text_content("#cells")


def test_the_slider_speaks_its_step_and_moves_no_card_on_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.focus("#stop")
    places = []
    for key, step in ("Home", 0), ("ArrowRight", 1), ("End", 2):
        tab.keyboard.press(key)
        assert tab.get_attribute("#stop", "aria-valuetext").startswith(f"step {step}: ")
        places.append([reply.bounding_box()["y"] for reply in tab.locator(".when").all()])
    assert places == [places[0]] * 3
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert all(b.bounding_box()["height"] >= 44 for b in tab.locator("button, select").all())


@pytest.mark.parametrize("how", ["back", "reload"])
def test_the_controls_agree_with_what_is_drawn_on_coming_back(how, tab, tmp_path):
    tab.select_option("#run", index=1)
    tab.press("#stop", "Home")
    if how == "back":
        (elsewhere := tmp_path / "elsewhere.html").write_text("<p>", encoding="utf-8")
        tab.goto(elsewhere.as_uri())
        tab.go_back()
    else:
        tab.reload()
    assert (tab.evaluate("byId('run').selectedIndex"), tab.input_value("#stop")) == (0, "2")
    assert tab.inner_text("#where").startswith("step 2: ")


def test_a_chart_is_saved_as_svg(tab):
    with tab.expect_download() as download:
        tab.locator("figure button").first.click()
    assert download.value.suggested_filename == "held-out-accuracy.svg"
    drawn = ElementTree.parse(download.value.path())
    assert drawn.findtext("{*}title") == "held-out accuracy, %" and drawn.findall(".//{*}circle")


def test_a_long_map_keeps_its_labels_in_sight(tab):
    tab.set_viewport_size({"width": 300, "height": 200})
    tab.evaluate("byId('map').scrollTo(999, 999)")
    frame, columns, rows, cells = (
        tab.locator(f"#{name}").bounding_box() for name in ("map", "columns", "rows", "cells")
    )
    assert cells["x"] < frame["x"] == rows["x"] and cells["y"] < frame["y"] == columns["y"]
