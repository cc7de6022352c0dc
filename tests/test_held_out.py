"""What `--wordings held-out` draws from shares nothing with what training draws from."""

import re
from functools import cache
from itertools import product

from tinyreasoner.tasks.families import functions, measures, scenes, vocabulary
from tinyreasoner.tasks.writer import _CHOICE, _wordings, sections


@cache
def expanded(template):
    """Every way to settle a template's choices."""
    if not (choice := _CHOICE.search(template)):
        return {template}
    before, after = template[: choice.start()], template[choice.end() :]
    return {text for option in choice[1].split("|") for text in expanded(before + option + after)}


def bare(wording):
    """Without case, punctuation, quotes and the names of slots, which the writer varies anyway."""
    return " ".join(re.findall(r"_!?|[a-z\d]+|[-+*/^=%]", re.sub(r"\{.*?\}", "_", wording.lower())))


def forms(lines):
    return {bare(text) for line in lines for text in expanded(line)}


def shared_wordings():
    """Each held-out line that can come out as a training question does."""
    everything = sections()
    frames = everything["ask"] + everything["plain ask"]
    frames = [bare(frame.replace("{x}", "xxx")) for line in frames for frame in expanded(line)]

    def questions(kind, lines):
        if not kind.endswith(" phrase"):
            return forms(lines)
        return {frame.replace("xxx", text) for frame, text in product(set(frames), forms(lines))}

    whole = "prime composite chat out_of_scope define letters longer shorter two_step beyond"
    split = *whole.split(), *functions.PAYLOADS, *measures.PAYLOADS
    kinds = [
        k for k in everything if k in split or f"{k.removesuffix(' phrase')} phrase" in everything
    ]
    unsplit = [lines for k, lines in everything.items() if k.startswith(("basic", "plain define"))]
    trained = forms(line for lines in unsplit for line in lines)
    trained = trained.union(*(questions(kind, _wordings(kind, False)) for kind in kinds))
    return {
        (kind, line): shared
        for kind in kinds
        for line in _wordings(kind, True)
        if (shared := questions(kind, [line]) & trained)
    }


def test_no_wording_is_shared_once_choices_are_expanded():
    assert shared_wordings() == {}


def test_no_scene_is_shared():
    def told(plots):
        return {
            (*sorted(min(forms([fact.removeprefix("* ")])) for fact in plot.facts), question)
            for plot in plots
            for question in forms([plot.question])
        }

    folders = "stories", "variations", "everyday", "problems", "practical"
    held_out = told(plot for folder in folders for plot in scenes.plots(folder, True))
    for folder in folders:
        assert not held_out & told(scenes.plots(folder, False))


def test_no_dictionary_word_is_shared():
    seen, new = (
        {word for words in vocabulary._words(flag).values() for word in words}
        for flag in (False, True)
    )
    assert len(new) > 10000 and not seen & new
