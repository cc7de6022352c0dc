import io
import os
import runpy
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, load
from tinyreasoner.capabilities import CAPABILITIES
from tinyreasoner.objectives import ADVANTAGES, LOSSES
from tinyreasoner.rewards import METRICS, REWARDS
from tinyreasoner.sampling import batch
from tinyreasoner.tasks import FAMILIES

import pytest
import torch

ROOT = Path(__file__).parents[1]
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"  # for the scripts that tests start: the cores are shared out
os.environ["CUDA_CACHE_DISABLE"] = "1"  # a kernel from NVRTC's cache has no report of its spills


@pytest.fixture(autouse=True, scope="session")
def few_held_out_questions():
    """Every run evaluates twice, which would take longer than a test's few steps."""
    with patch("tinyreasoner.run.progress.QUESTIONS", 8):
        yield


@pytest.fixture
def tokenizer():
    return CharTokenizer()


@pytest.fixture(params=["copy", "plain", "two-way"])
def model(request, tokenizer):
    """Small and untrained, of each design."""
    torch.manual_seed(0)
    design = {"copy": request.param != "plain", "two_way": request.param == "two-way"}
    return TinyReasonerModel(tokenizer.vocab_size, hidden_size=24, **design)


@pytest.fixture(scope="session")
def shipped():
    return Sampler(*load())


@pytest.fixture
def scripted(model, tokenizer, monkeypatch):
    """Generate one rollout whose steps "sample" given text or ids. A tool's turns are `_`."""

    def generate(prompt, script, dispatch=None, **options):
        tokens = iter(tokenizer.encode(script) if isinstance(script, str) else script)

        def choose(logits, *_):
            token = torch.tensor([next(tokens)])
            return token, logits[0, token], logits[0, token]

        monkeypatch.setattr(batch, "choose", choose)
        sampler = Sampler(model, tokenizer)
        sampler.dispatch = dispatch or sampler.dispatch
        return sampler.generate([prompt], **options)[0]

    return generate


@contextmanager
def undoing_extensions():
    """What one command's `--extend` registers must not reach the next."""
    with ExitStack() as stack:
        for registry in (CAPABILITIES, FAMILIES, REWARDS, METRICS, ADVANTAGES, LOSSES):
            stack.enter_context(patch.dict(registry))
        yield


@pytest.fixture
def no_pool(monkeypatch):
    """Run compare.py's jobs here, where torch is loaded. test_compare.py starts real ones too."""

    def call(job, words):
        with undoing_extensions(), redirect_stdout(io.StringIO()) as printed:
            run_main(*words)
        return printed.getvalue()

    pool = nullcontext(SimpleNamespace(map=map))
    monkeypatch.setattr("studies.jobs.ThreadPoolExecutor", lambda *_: pool)
    monkeypatch.setattr("studies.jobs._call", call)


def command(script, *arguments):
    return [sys.executable, str(ROOT / script), *map(str, arguments)]


def run_main(script, *arguments):
    """Like `run_script`, but in this process, which is seconds faster. An error is a SystemExit."""
    with patch.object(sys, "argv", command(script, *arguments)[1:]):
        runpy.run_path(sys.argv[0], run_name="__main__")


def run_script(script, *arguments, **options):
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 300} | options
    return subprocess.run(command(script, *arguments), **options)
