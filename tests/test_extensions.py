"""Tasks with their own rules, and what is said when an extension is broken or forgotten."""

import json

from tinyreasoner import Example, InputError, Task, tasks
from tinyreasoner.datafiles import read_examples
from tinyreasoner.evaluation import require_tools
from tinyreasoner.paths import SHIPPED_MODEL
from tinyreasoner.rewards import REWARDS, score
from tinyreasoner.tasks import FAMILIES

import pytest
from conftest import ROOT, run_main, undoing_extensions

HEADER = """
from tinyreasoner import Example, Task
from tinyreasoner.capabilities import CAPABILITIES
from tinyreasoner.rewards import REWARDS
from tinyreasoner.tasks import FAMILIES
from tinyreasoner.tasks.reply import one_call
ask = lambda writer: Example("What is 6 times 7?", "42")
"""
GRPO = "--init", SHIPPED_MODEL, "--steps", 1, "--batch-size", 1, "--max-len", 80


@pytest.fixture(autouse=True)
def in_a_clean_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with undoing_extensions():
        yield


@pytest.fixture
def extension(tmp_path):
    def write(code):
        (tmp_path / "mine.py").write_text(HEADER + code, encoding="utf-8")
        return "--extend", "mine.py"

    return write


def lines(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def test_each_rollout_gets_fresh_tools_in_front_of_the_registered_ones(shipped):
    def tools(example):
        return {"SYMPY": lambda payload: str(example.info.pop())}

    FAMILIES["stack"] = Task(None, tools=tools)
    example = Example("What is 6 times 7?", kind="stack", info=[11, 22])
    rollouts = shipped.generate([example, example.prompt], 3, temperature=0)
    assert [rollout.answer for rollout in rollouts] == ["22"] * 3 + ["42"] * 3
    assert rollouts[0].example == example and example.info == [11, 22]


def test_the_limit_on_calls_is_the_callers_or_else_the_tasks(scripted):
    FAMILIES["two"] = Task(None, max_calls=2)
    script = "[SYMPY]1[CAPABILITY_STOP]__" * 20
    for kind, given, made in [("two", None, 2), ("two", 10, 10), ("two", 0, 0), ("all", 3, 3)]:
        rollout = scripted(Example("q", kind=kind), script, max_calls=given)
        assert (len(rollout.calls), rollout.finish) == (made, "max_calls")
    with pytest.raises(InputError, match="max_calls"):
        scripted("q", script, max_calls=-1)


def test_a_reward_reaches_the_example_and_a_verifier_overrules_the_answer(scripted):
    FAMILIES["even"] = Task(None, verify=lambda e, r: r.answer and int(r.answer) % e.info == 0)
    REWARDS["info"] = lambda rollout, expected: rollout.example.info + int(expected)
    example = Example("q", "5", kind="even", info=2)
    rollouts = [scripted(example, f"{reply}[EOS]") for reply in ("Answer: 4", "Answer: 5", "")]
    assert score(rollouts).tolist() == [1, 0, 0] and score(rollouts, "info").tolist() == [7] * 3


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_row_gets_the_rules_of_its_kind(ending, extension, tmp_path, capsys):
    flags = extension(
        "FAMILIES['told'] = Task(ask, verify=lambda e, r: r.answer == str(e.info['n'] + 1), "
        "tools=lambda e: {'SYMPY': lambda _: str(e.info['n'] + 1)})"
    )
    rows = {
        "jsonl": '{"prompt": "What is 6 times 7?", "kind": "told", "info": {"n": 98}}',
        "csv": 'prompt,kind,info\nWhat is 6 times 7?,told,"{""n"": 98}"',
    }
    (data := tmp_path / f"rows.{ending}").write_text(rows[ending], encoding="utf-8")
    flags += "--data", data
    for more, accuracy in [((), 1), (("--no-tools",), 0), (("--max-calls", 0), 0)]:
        run_main("evaluate.py", *flags, "--json", *more)
        assert json.loads(capsys.readouterr().out)["accuracy"] == accuracy
    run_main("sample.py", *flags)
    assert "Answer: 99" in capsys.readouterr().out
    for script in ("train_grpo.py", "experiments/train_rl.py"):
        run_main(script, *GRPO, *flags, "--temperature", 0.1, "--out", "run", "--overwrite")
        assert lines(tmp_path / "run/metrics.jsonl")[0]["reward"] == 1


def test_info_is_plain_data(tmp_path):
    row = '{"prompt": "q", "info": {"a": [1, 2.5, "x", true, null]}}\n{"prompt": "q"}'
    (tmp_path / "a.jsonl").write_text(row, encoding="utf-8")
    (first, second), _ = read_examples(tmp_path / "a.jsonl")
    assert repr(first.info) == "{'a': [1, 2.5, 'x', True, None]}" and second.info is None


def test_true_accuracy_is_logged_under_any_reward(extension, tmp_path):
    flags = extension("FAMILIES['ask'] = ask, 0\nREWARDS['flat'] = lambda *_: -3")
    run_main(
        "train_grpo.py", *GRPO, *flags, "--tasks", "ask", "--reward", "flat", "--temperature", 0.1
    )
    (line,) = lines(tmp_path / "runs/grpo/metrics.jsonl")
    assert (line["reward"], line["accuracy"], line["untied"]) == (-3, 1, 0)
    assert "kl" not in line  # nothing was replayed, so it was not measured


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("REWARDS['right'] = lambda *_: None", "the reward right gave None"),
        ("REWARDS['right'] = lambda *_: '1'", "the reward right gave '1'"),
        ("REWARDS['right'] = lambda *_: float('nan')", "the reward right gave nan"),
        ("REWARDS['right'] = lambda *_: 1e300", "the reward right gave 1e"),
        ("REWARDS['right'] = lambda rollout: 1", "the reward right raised TypeError"),
        ("REWARDS['right'] = lambda *_: 1 / 0", r"ZeroDivisionError.*\(mine.py, line 9\)"),
        ("CAPABILITIES['SYMPY'] = lambda _: 42", "the tool SYMPY must return text, not 42"),
        ("CAPABILITIES['SYMPY'] = int", "the tool SYMPY raised ValueError"),
        ("CAPABILITIES['ROMAN'] = str", "cannot be called 'ROMAN'.*TOOL_1"),
        ("FAMILIES['ask'] = Task(ask, tools=lambda e: {'HINT': str})", "cannot be called 'HINT'"),
        ("FAMILIES['ask'] = Task(ask, tools=lambda e: e.info['a'])", "the tools of ask raised"),
        ("FAMILIES['ask'] = Task(ask, verify=lambda e, r: None)", "must return True or False"),
        ("FAMILIES['ask'] = Task(ask, verify=lambda e, r: 0.5)", "must return True or False"),
        ("FAMILIES['ask'] = Task(ask, verify=lambda e: True)", "the verifier of ask raised"),
        ("FAMILIES['ask'] = Task(ask, max_calls='5')", "max_calls must be a whole number"),
        ("FAMILIES['ask'] = Task(lambda w: 'q')", "must make an Example"),
        ("FAMILIES['ask'] = Task(lambda w: w.nothing)", "the task ask raised AttributeError"),
        ("FAMILIES['ask'] = Task(lambda w: Example('q'))", "the task ask .* no answer"),
        ("FAMILIES['ask'] = Task(lambda w: one_call('q', '1', 'TOOL_2'))", "TOOL_2.*--extend"),
        ("FAMILIES['ask'] = ask", "as a Task"),
        ("def (", "--extend mine.py raised SyntaxError"),
    ],
)
def test_a_broken_extension_gets_one_line_that_names_it(code, message, extension):
    flags = extension(f"FAMILIES['ask'] = ask, 0\n{code}")
    with pytest.raises(SystemExit, match=message) as stop:
        run_main("train_grpo.py", *GRPO, *flags, "--tasks", "ask", "--temperature", 0.1)
    assert "\n" not in stop.value.code


def test_sft_refuses_a_task_with_no_demonstration(extension, tmp_path):
    with pytest.raises(SystemExit, match="the task ask .* no completion"):
        run_main("train_sft.py", *extension("FAMILIES['ask'] = ask, 0"), "--tasks", "ask")
    assert not (tmp_path / "runs").exists()


def test_a_forgotten_extension_is_named(tmp_path):
    row = {
        "prompt": "q",
        "answer": "V",
        "completion": "[TOOL_1]5[CAPABILITY_STOP]V[CAPABILITY_STOP]Answer: V",
    }
    (tmp_path / "a.jsonl").write_text(json.dumps(row), encoding="utf-8")
    sft = "--data", "a.jsonl", "--hidden-size", 16, "--steps", 60, "--learning-rate", 0.03
    with pytest.raises(SystemExit, match=r"line 1 calls \[TOOL_1\].*--extend"):
        run_main("train_sft.py", *sft)
    with undoing_extensions():
        run_main("train_sft.py", *sft, "--extend", ROOT / "examples/roman_tool.py")
    for script, flag in [
        ("sample", "checkpoint"),
        ("evaluate", "checkpoint"),
        ("train_grpo", "init"),
    ]:
        with pytest.raises(SystemExit, match=r"the model calls \[TOOL_1\].*--extend"):
            run_main(f"{script}.py", "--data", "a.jsonl", f"--{flag}", "runs/sft/model.pt")


def test_a_stray_call_of_a_spare_tool_stops_nothing(shipped):
    stray = shipped.generate(["What is 6 times 7?"], prefix="[TOOL_2]1[CAPABILITY_STOP]")
    assert stray[0].calls[0].result == "error: unknown tool"
    require_tools(shipped, stray)
    stray[0].temperature = 0
    with pytest.raises(InputError, match="TOOL_2"):
        require_tools(shipped, stray)


def test_a_demonstration_keeps_to_its_tasks_limit():
    FAMILIES["one"] = Task(None, max_calls=1)
    twice = Example("q", kind="one", completion="[SYMPY]1[CAPABILITY_STOP]1[CAPABILITY_STOP]" * 2)
    assert tasks.demonstration_fault(twice, 99, None) == "more calls than --max-calls 1"
    assert tasks.demonstration_fault(twice, 99, 2) is None


def test_preferences_get_the_rules_of_their_kind(tmp_path):
    row = {"prompt": "Guess a to z.", "kind": "guess", "info": {"secret": "m"}}
    pair = {"chosen": "[TOOL_1]m[CAPABILITY_STOP]yes[CAPABILITY_STOP]Answer: m", "rejected": "a"}
    flags = *GRPO, "--extend", ROOT / "examples/guess_task.py", "--data", "a.json", "--overwrite"
    for contents, replies in [(row, 0), (row | pair, 2)]:
        (tmp_path / "a.json").write_text(json.dumps(contents), encoding="utf-8")
        run_main("experiments/train_preference.py", *flags)
        assert lines(tmp_path / "runs/preference/metrics.jsonl")[0]["replies"] == replies


def test_resuming_needs_the_same_extension_named_again(extension):
    flags = extension("FAMILIES['ask'] = ask, 0")
    run_main("train_grpo.py", *GRPO, *flags, "--tasks", "ask")
    run_main("train_grpo.py", "--extend", "./mine.py", "--resume")
    with pytest.raises(SystemExit, match="without --extend './mine.py'"):
        run_main("train_grpo.py", "--resume")
    extension("FAMILIES['ask'] = ask, 0\nREWARDS['right'] = lambda *_: 12.5")
    with pytest.raises(SystemExit, match="checksum of --extend"):
        run_main("train_grpo.py", *flags, "--resume")


OWN = "from tinyreasoner.objectives import ADVANTAGES, LOSSES, group_advantages\n"
RL = "experiments/train_rl.py", *GRPO, "--tasks", "operations", "--noise-std", 0.2, "--overwrite"
RL += "--device", "cpu"  # whose random numbers leave a group untied


def test_an_own_advantage_and_loss_are_the_ones_that_train(extension, tmp_path):
    def gradient_norm(*flags):
        run_main(*RL, "--batch-size", 4, *flags)
        return lines(tmp_path / "runs/rl/metrics.jsonl")[0]["gradient_norm"]

    flags = extension(
        f"{OWN}ADVANTAGES['twice'] = lambda rewards: 2 * group_advantages(rewards)\n"
        "LOSSES['thrice'] = lambda new, old, advantages: -3 * advantages * new"
    )
    own = gradient_norm(*flags, "--advantage", "twice", "--policy-loss", "thrice")
    assert 0 < own == pytest.approx(6 * gradient_norm(), rel=1e-3)


@pytest.mark.parametrize(
    ("code", "flag", "message"),
    [
        ("", "--advantage", "--advantage must be one of grpo"),
        ("LOSSES['mine'] = LOSSES['opmd'] = max", "--policy-loss", "choose a new one"),
        ("ADVANTAGES['mine'] = lambda r: r.mean(1)", "--advantage", "the advantage mine must give"),
        ("ADVANTAGES['mine'] = lambda r: r / 0", "--advantage", "the advantage mine must give"),
        ("LOSSES['mine'] = lambda new: new", "--policy-loss", "the loss mine raised TypeError"),
        ("LOSSES['mine'] = lambda new, old, a: old", "--policy-loss", "the loss mine must depend"),
    ],
)
def test_a_broken_objective_gets_one_line(code, flag, message, extension):
    with pytest.raises(SystemExit, match=message):
        run_main(*RL, *extension(OWN + code), flag, "mine")
