"""Reads a file of preferences. docs/algorithms.md lists the forms of its rows."""

import math
import os
import re
from pathlib import Path
from typing import Any

from tinyreasoner import CharTokenizer, InputError, transcript
from tinyreasoner.datafiles import keep_usable
from tinyreasoner.datafiles.answers import key_in
from tinyreasoner.datafiles.cells import as_info, as_text, chat, is_blank
from tinyreasoner.datafiles.formats import read_table
from tinyreasoner.datafiles.tables import column_key
from tinyreasoner.example import Example
from tinyreasoner.run.batches import among
from tinyreasoner.run.completions import with_marker
from tinyreasoner.run.settings import CommonSettings
from tinyreasoner.tasks import demonstration_fault

from .preferences import Preference, Reply

LABELS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# A reply's column, and that of its precomputed log-probability, as TRL names it.
LOG_PROB_COLUMNS = {
    "chosen": "refchosenlogps",
    "rejected": "refrejectedlogps",
    "completion": "referencelogps",
}
COLUMNS = "prompt", "question", "answer", "label", *LOG_PROB_COLUMNS
NO_PROMPT = "no prompt, or a chat of several turns"
_REPLY_START = re.compile(r"\[(?:SYMPY|DEFINE|TOOL_\d)\]|Answer:")


def read_preferences(path: str, settings: CommonSettings, known: list[Example]) -> list[Preference]:
    """The file's preferences on questions that are not `known`. A file of answers gives none."""
    prompt_keys = [column_key(settings.prompt_column)] if settings.prompt_column else COLUMNS[:2]
    records, _ = read_table(Path(path), settings.encoding, {*COLUMNS, *prompt_keys})
    table = [(r, {column_key(k): v for k, v in r.cells.items()}) for r in records]
    names = {name for _, cells in table for name in cells}
    if not names and table and table[0][0].fault:
        raise InputError(f"{path}, {table[0][0].place}: {table[0][0].fault}")
    labelled = "label" in names and names & {"completion", "messages"}
    if not (labelled or names & {"chosen", "rejected"}):
        if names & {column_key(settings.answer_column or "answer"), "kind"}:
            return []
        wanted = "chosen and rejected, completion and label, or prompt and answer"
        raise InputError(f"{path} needs the columns {wanted}; it has {sorted(names)}")
    if settings.prompt_column and prompt_keys[0] not in names:
        raise InputError(f"{path} has no column called {settings.prompt_column}")

    rows = []
    for (place, _, malformed), cells in table:
        try:
            if malformed:
                raise InputError(malformed)
            if not is_blank(cells):
                cells = {name: cell for name, cell in cells.items() if cell not in (None, "")}
                prompt = next((cells[key] for key in prompt_keys if key in cells), None)
                rows.append(_preference(prompt, cells, place))
        except InputError as error:
            odd = Example("", place=place, fault=str(error))
            rows.append((Reply(transcript.Demonstration([], []), False, example=odd),))

    seen = among(known)

    def fault(row: Preference) -> str | None:
        if not (first := row[0].example).prompt:
            return first.fault or NO_PROMPT
        faults = (demonstration_fault(r.example, settings.max_len, settings.max_calls) for r in row)
        return next(filter(None, faults), None) or seen(first)

    used = sorted(names & {*prompt_keys, "messages", "label", *LOG_PROB_COLUMNS})
    return keep_usable(path, rows, fault, lambda row: row[0].example, f"Columns: {used}.")[0]


def _preference(prompt: Any, cells: dict[str, Any], place: str) -> Preference:
    def reply(example: Example, good: bool, column: str) -> Reply:
        tokens = transcript.encode(example, CharTokenizer())
        return Reply(tokens, good, _log_prob(cells, column), example)

    kind = as_text(cells.get("kind")) or "all"
    row = Example("", kind=kind, place=place, info=as_info(cells.get("info")))
    if "chosen" not in cells and "rejected" not in cells:
        if (label := as_text(cells.get("label")).lower().removesuffix(".0")) not in LABELS:
            raise InputError("a label that is neither true nor false")
        example = _example(row, prompt, cells.get("completion", cells.get("messages")))
        return (reply(example, LABELS[label], "completion"),)

    pair = cells.get("chosen"), cells.get("rejected")
    if prompt is None and isinstance(pair[0], str) and isinstance(pair[1], str):
        prompt = _shared_question(pair[0], pair[1])
        pair = pair[0][len(prompt) :], pair[1][len(prompt) :]
        prompt = prompt.removesuffix("[REPLY]")
    chosen, rejected = (_example(row, prompt, text) for text in pair)
    if chosen.prompt != rejected.prompt and chosen.completion and rejected.completion:
        raise InputError("chosen and rejected replies to different questions")
    return reply(chosen, True, "chosen"), reply(rejected, False, "rejected")


def _shared_question(first: str, second: str) -> str:
    """An implicit prompt: through `[REPLY]`, up to a call or an answer, or to where they part."""
    shared = os.path.commonprefix([first, second])
    if "[REPLY]" in shared:
        return shared[: shared.index("[REPLY]")] + "[REPLY]"
    starts = [m.start() for text in (first, second) if (m := _REPLY_START.search(text))]
    if starts and min(starts) <= len(shared):
        return shared[: min(starts)]
    return shared[: max(map(shared.rfind, " \n?")) + 1]  # whole words only


def _example(row: Example, prompt: Any, reply: Any) -> Example:
    """Each is text or a list of messages, and a list of replies may hold its own question."""
    asked = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    told = reply if isinstance(reply, list) else [{"role": "assistant", "content": reply}]
    question, completion = chat(told, None)
    if question is None:
        question, completion = chat(asked + told, None)
    row = row._replace(prompt=as_text(question), completion=as_text(completion))
    return with_marker(row._replace(answer=key_in(row.completion)))._replace(answer="")


def _log_prob(cells: dict[str, Any], reply: str) -> float | None:
    if not (text := as_text(cells.get(LOG_PROB_COLUMNS[reply]))):
        return None
    if not re.fullmatch(r"0|0\.0+|-\d+(\.\d+)?([eE][-+]?\d+)?", text) or math.isinf(float(text)):
        raise InputError("a log-probability that is not a number of at most 0")
    return float(text)
