import json
from itertools import combinations

import evaluate
from tinyreasoner import Example, Sampler
from tinyreasoner.evaluation import accuracy, honesty, pass_at
from tinyreasoner.run import display
from tinyreasoner.run.display import unfinished

import pytest
from conftest import ROOT, run_main, run_script


def test_the_shipped_model_uses_both_tools(tmp_path):
    questions = "What is the sum of 10 and 20?", "What is the definition of apple?"
    result = run_script("sample.py", "--json", *questions, cwd=tmp_path)
    total, apple = map(json.loads, result.stdout.splitlines())
    assert " ".join(total) == "prompt answer calls text finish confidence unsure refused"
    assert total["confidence"] > 0.9 and total["unsure"] is False
    assert total["calls"] == [{"tool": "SYMPY", "payload": "10+20", "result": "30"}]
    assert (total["answer"], total["finish"]) == ("30", "eos")
    assert apple["calls"][0]["tool"] == "DEFINE" and apple["answer"].startswith("fruit with red")


def test_a_pipe_is_read_a_question_a_line():
    result = run_script("sample.py", "--json", input=f"\ufeff6 × 7\r\n\n日本\n{'x' * 600}\n")
    first, second, third = map(json.loads, result.stdout.splitlines())
    assert (first["answer"], second["prompt"], third["finish"]) == ("42", "日本", "prompt_too_long")
    assert (second["answer"], second["finish"]) == (None, "unreadable") and "日" in second["cause"]


def test_calls_and_results_stand_apart(tokenizer, scripted):
    rollout = scripted("q", "So: [SYMPY]6*7[CAPABILITY_STOP]___Answer: 42[EOS]")
    rollout.confidence = 1
    assert display.render(rollout, tokenizer, False) == "So: [SYMPY] 6*7 -> 42\nAnswer: 42"
    coloured = display.render(rollout, tokenizer, True)
    assert (
        f"{display.CYAN}[SYMPY] 6*7{display.PLAIN} -> {display.YELLOW}42{display.PLAIN}" in coloured
    )


def test_confidence_decides_whether_a_reply_is_sure(tokenizer, scripted):
    def reply(text, least):
        rollout = scripted("q", f"{text}[EOS]")
        rollout.confidence = least
        return rollout

    sure, doubtful, junk = reply("Answer: 1", 0.97), reply("Answer: 1", 0.4), reply("Hm", 0.97)
    refusal = reply("Sorry, I cannot work that out.", 0.97)
    assert [r.unsure for r in (sure, doubtful, junk, refusal)] == [False, True, True, False]
    assert display.render(doubtful, tokenizer, False) == "Answer: 1  (unsure: confidence 40%)"
    found = honesty([sure, sure, doubtful, junk, refusal], [True, False, False, False, False])
    assert (found["share"], found["accuracy"], found["wrong_and_unmarked"]) == (0.4, 0.5, 0.2)
    assert found["wrong"] == 0.6  # the refusal is in neither


@pytest.mark.parametrize(
    ("answer", "beside"),
    [("100/3", "  (about 33.3333)"), ("-1/8", "  (= -0.125)"), ("1/0", ""), ("x/2", "")],
)
def test_a_fraction_has_its_decimal_beside_it(answer, beside, tokenizer, scripted):
    rollout = scripted("q", f"Answer: {answer}[EOS]")
    rollout.sure_from = 0
    assert display.render(rollout, tokenizer, False) == f"Answer: {answer}{beside}"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sample.py", "--checkpoint", "absent.pt", "q"], "absent.pt"),
        (["evaluate.py", "--data", "absent.csv"], "absent.csv"),
        (["evaluate.py", "--temperature", "2"], "--temperature is for --pass-at"),
        (["experiments/report.py", "absent"], "absent holds no run"),
        (["train_grpo.py", "--group-size", "1"], "--group-size must be at least 2"),
    ],
)
def test_mistakes_get_one_line(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        run_main(*arguments)
    (line,) = (capsys.readouterr().err + stop.value.code).splitlines()
    assert cause in line and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("script", "own", "absent"),
    [("sample.py", "--top-k", "--resume"), ("train_grpo.py", "--learning-rate", "--derail")],
)
def test_help_gives_a_scripts_own_flags_and_then_the_shared_ones(script, own, absent, capsys):
    with pytest.raises(SystemExit):
        run_main(script, "--help")
    first, _, shared = capsys.readouterr().out.partition("data, folder and machine:")
    assert own in first and "--device" in shared and absent not in first + shared


def report(capsys, **settings):
    evaluate.main(evaluate.Settings(json=True, **settings))
    return json.loads(capsys.readouterr().out)


def test_evaluate_a_file(tmp_path, capsys):
    data, out = tmp_path / "a.jsonl", tmp_path / "rows.jsonl"
    rows = [
        ("What is 512 times 3?", 1536, "a"),
        ("What is 2+2?", 5, "a"),
        ("Who are you?", None, "b"),
    ]
    lines = [json.dumps(dict(zip(("prompt", "answer", "kind"), row))) for row in rows]
    data.write_text("\n".join(lines), encoding="utf-8")
    found = report(capsys, data=str(data), rows=str(out), pass_at=4)
    assert (found["n"], found["accuracy"], found["pass_at"]["accuracy"]) == (3, 2 / 3, 2 / 3)
    assert [kind["accuracy"] for kind in found["by_kind"].values()] == [0.5, 1]
    verdicts = [json.loads(line)["correct"] for line in out.read_text("utf-8").splitlines()]
    assert verdicts == [True, False, True]
    assert report(capsys, data=str(data), no_tools=True)["accuracy"] == 1 / 3


def test_a_file_with_no_kinds_has_one_total(tmp_path, capsys):
    (data := tmp_path / "a.csv").write_text("question,answer\nWhat is 2+2?,4", encoding="utf-8")
    run_main("evaluate.py", "--data", data)
    assert capsys.readouterr().out.count("\nall ") == 1


def test_checkpoints_side_by_side(tmp_path, capsys):
    sft, rl = (str(ROOT / f"models/{name}_model.pt") for name in ("sft", "rl"))
    flags = "--tasks", "signs", "--count", 12, "--pass-at", 3, "--noise-std", 0.1
    run_main("evaluate.py", "--checkpoint", sft, rl, *flags, "--json", "--rows", tmp_path / "r")
    before, after = json.loads(capsys.readouterr().out)["checkpoints"]
    rows = list(map(json.loads, (tmp_path / "r").read_bytes().splitlines()))
    assert [row["checkpoint"] for row in rows] == [sft] * 12 + [rl] * 12
    assert after["gained"] == sum(b["correct"] > a["correct"] for a, b in zip(rows, rows[12:])) > 6
    assert after["gained"] - after["lost"] == round(12 * (after["accuracy"] - before["accuracy"]))
    alone = report(capsys, checkpoint=(rl,), tasks="signs", count=12, pass_at=3, noise_std=0.1)
    assert alone.items() <= after.items()

    run_main("evaluate.py", "--checkpoint", sft, "--checkpoint", rl, *flags)
    table = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}
    assert table["kind"] == ["n", sft, rl] and table["gained"] == [str(after["gained"])]
    assert table["pass@2"] == [f"{found['pass_at']['by_k'][1]:.1%}" for found in (before, after)]


def test_the_table_counts_refusals_apart_and_gives_pass_at_powers_of_two(tmp_path, capsys):
    (data := tmp_path / "a.csv").write_text("question,answer\nWho are you?,4", encoding="utf-8")
    run_main("evaluate.py", "--data", data, "--pass-at", 6)
    table = dict(line.rsplit(None, 1) for line in capsys.readouterr().out.splitlines())
    assert (table["refused"], table["wrong, and not a refusal"]) == ("100.0%", "0.0%")
    assert [row[5:] for row in table if row.count("pass@") and " " not in row] == list("1246")


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    run_main("evaluate.py", "--tasks", "operations", "--count", 2, "--pass-at", 2)
    assert "0/6" in capsys.readouterr().err


def test_pass_at_is_the_mean_over_every_choice_of_k_samples():
    samples = [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 1], [0, 0, 1, 0]]
    for k, found in enumerate(pass_at(list(map(sum, samples)), 4), 1):
        passes = [any(chosen) for own in samples for chosen in combinations(own, k)]
        assert found == pytest.approx(sum(passes) / len(passes))


def test_pass_at_samples_at_its_own_temperature(capsys):
    asked = {"tasks": "operations", "count": 8, "pass_at": 2, "max_len": 160}
    cold, hot = (report(capsys, temperature=t, **asked) for t in (0, 50))
    assert cold["pass_at"]["by_k"] == [cold["accuracy"]] * 2 and hot["pass_at"]["by_k"] == [0, 0]
    assert hot["accuracy"] == cold["accuracy"] > 0


def test_the_shipped_model_answers_new_questions(capsys):
    accuracy = report(capsys, tasks="operations,definitions", count=500, wordings="all")["accuracy"]
    assert accuracy >= 0.98


@pytest.mark.parametrize("phrase", ["him renormalise", "AI are you", "my house worth"])
def test_the_shipped_model_does_not_send_a_failed_call_again(phrase, shipped):
    prefix = f"[DEFINE]{phrase}[CAPABILITY_STOP]"
    (reply,) = shipped.generate([f"What is {phrase}?"], temperature=0, prefix=prefix)
    assert len(reply.calls) == 1 and reply.refused


def test_draws_of_one_wording_count_for_less():
    examples = [Example(str(n), wording=str(n // 100)) for n in range(1000)]
    by_wording, by_chance = [n < 700 for n in range(1000)], [n % 100 < 70 for n in range(1000)]
    low, high = accuracy(by_wording, examples)["interval"]
    assert low < 0.45 and high > 0.85  # seven of ten wordings
    low, high = accuracy(by_wording, [Example(e.prompt) for e in examples])["interval"]
    assert 0.66 < low < high < 0.74
    by_chance[0] = False
    low, high = accuracy(by_chance, examples)["interval"]
    assert 0.66 < low < high < 0.74


def test_only_a_reply_that_was_getting_somewhere_is_told_to_take_more_room(scripted):
    assert "--max-len" in unfinished(scripted("q", "The quick brown fox jumps", max_len=20))
    assert unfinished(scripted("q", "2*" * 50, max_len=90)) == "(stuck in a loop)"


def test_wilson_interval():
    assert accuracy([True] * 8 + [False] * 2)["interval"] == pytest.approx(
        [0.4902, 0.9433], abs=1e-4
    )


def test_explain_names_each_tokens_writer_and_source(shipped, tokenizer):
    (rollout,) = shipped.generate(["What is 12 times 34?"], temperature=0)
    _, *lines, _, transcript = display.explain(shipped.model, tokenizer, rollout, False).split("\n")
    assert transcript == rollout.text and len(lines) == len(rollout.ids)
    assert lines[9].split() == ["9", "'1'", "question", "0"]
    assert lines[23].split()[:4] == ["23", "'1'", "model", "1"] and " 9, " in lines[23]
    assert float(lines[23].split()[4]) == pytest.approx(rollout.log_probs[1].exp().item(), abs=1e-3)
    assert lines[25].split()[1] == "'*'" and len(lines[25].split()) == 5  # written, not copied
    assert lines[29].split() == ["29", "'4'", "tool", "0"]


def test_explain_takes_a_plain_model_and_a_question_with_no_room(model, tokenizer):
    for rollout in Sampler(model, tokenizer).generate(["a", "b" * 20], max_len=10, noise_std=0.1):
        assert display.explain(model, tokenizer, rollout, True).endswith(rollout.text)
