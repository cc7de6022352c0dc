"""evaluate.py's reports, as a table with a column for each checkpoint."""

from collections.abc import Sequence
from typing import Any

from ..errors import printable

SHARES = {  # where each is in a report
    "refused": ("metrics", "refused"),
    "wrong, and not a refusal": ("sure", "wrong"),
    "wrong, and not marked unsure": ("sure", "wrong_and_unmarked"),
    "given a sure answer": ("sure", "share"),
    "  of those, right": ("sure", "accuracy"),
}


def table(reports: list[dict[str, Any]]) -> str:
    """One checkpoint gets intervals. Several get what each gained and lost against the first."""
    alone = len(reports) == 1

    def cells(lines: list[dict[str, Any]]) -> list[str]:
        interval = ["{:.1%} to {:.1%}".format(*lines[0]["interval"])] if alone else []
        return [str(lines[0]["n"]), *(f"{line['accuracy']:.1%}" for line in lines), *interval]

    names = ["accuracy", "95% interval"] if alone else [r["checkpoint"] for r in reports]
    rows = [["kind", "n", *names]]
    by_kind = [r["by_kind"] | {"all": r} for r in reports]
    rows += [[kind, *cells([own[kind] for own in by_kind])] for kind in by_kind[0]]
    if not alone:
        rows += [[how, "", "", *(str(r[how]) for r in reports[1:])] for how in ("gained", "lost")]
    for label, (part, key) in SHARES.items():
        rows.append(row_of(label, [r[part][key] for r in reports], ".1%"))
    for name in (name for name in reports[0]["metrics"] if name not in ("accuracy", "refused")):
        rows.append(row_of(f"mean {name}", [r["metrics"][name] for r in reports], ".3f"))
    by_k = list(zip(*(r["pass_at"]["by_k"] for r in reports if "pass_at" in r)))
    for k, shares in enumerate(by_k, 1):
        if k.bit_count() == 1 or k == len(by_k):  # powers of two, and the last
            rows.append(row_of(f"pass@{k}", shares, ".1%"))
    return "\n".join([*aligned(rows), *remarks(reports)])


def row_of(label: str, values: Sequence[float | None], form: str) -> list[str]:
    return [label, "", *("-" if value is None else format(value, form) for value in values)]


def aligned(rows: list[list[str]]) -> list[str]:
    rows = [list(map(printable, row)) + [""] * (len(rows[0]) - len(row)) for row in rows]
    label, *widths = (max(map(len, column)) for column in zip(*rows))
    return [
        "   ".join([row[0].ljust(label), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows
    ]


def remarks(reports: list[dict[str, Any]]) -> list[str]:
    lines, n = [f"questions: {printable(reports[0]['questions'])}"], reports[0]["n"]
    if left_out := sum(reports[0]["left_out"].values()):
        lines.append(f"the score covers {n} of {n + left_out} rows")
    if how := reports[0].get("pass_at"):
        sampling = f"temperature {how['temperature']:g} and noise {how['noise_std']:g}"
        lines.append(f"pass@k is from {how['k']} samples a question, at {sampling}")
    for report in (report for report in reports if report["out_of_room"]):
        whose = f" of {printable(report['checkpoint'])}" if "checkpoint" in report else ""
        lines.append(
            f"{report['out_of_room']} replies{whose} ran out of room, and count as wrong: "
            "try a larger --max-len"
        )
    return lines
