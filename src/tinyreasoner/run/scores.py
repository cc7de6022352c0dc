"""evaluate.py's reports, as a table with a column for each checkpoint."""

from typing import Any

from ..errors import printable

SURENESS = {
    "given a sure answer": "share",
    "  of those, right": "accuracy",
    "wrong, and not marked unsure": "wrong_and_unmarked",
}


def table(reports: list[dict[str, Any]]) -> str:
    """One checkpoint gets intervals. Several get what each gained and lost against the first."""
    first, alone = reports[0], len(reports) == 1

    def cells(lines: list[dict[str, Any]]) -> list[str]:
        interval = ["{:.1%} to {:.1%}".format(*lines[0]["interval"])] if alone else []
        return [str(lines[0]["n"]), *(f"{line['accuracy']:.1%}" for line in lines), *interval]

    names = ["accuracy", "95% interval"] if alone else [r["checkpoint"] for r in reports]
    rows = [["kind", "n", *names]]
    rows += [[kind, *cells([r["by_kind"][kind] for r in reports])] for kind in first["by_kind"]]
    rows.append(["all", *cells(reports)])
    if not alone:
        rows += [[how, "", "", *(str(r[how]) for r in reports[1:])] for how in ("gained", "lost")]
    for label, key in SURENESS.items():
        shares = [r["sure"][key] for r in reports]
        rows.append([label, "", *("-" if share is None else f"{share:.1%}" for share in shares)])
    by_k = zip(*(r["pass_at"]["by_k"] for r in reports if "pass_at" in r))
    rows += [[f"pass@{k}", "", *(f"{p:.1%}" for p in row)] for k, row in enumerate(by_k, 1)]
    return "\n".join([*aligned(rows), *warnings(reports)])


def aligned(rows: list[list[str]]) -> list[str]:
    rows = [list(map(printable, row)) + [""] * (len(rows[0]) - len(row)) for row in rows]
    label, *widths = (max(map(len, column)) for column in zip(*rows))
    return [
        "   ".join([row[0].ljust(label), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows
    ]


def warnings(reports: list[dict[str, Any]]) -> list[str]:
    lines, n = [], reports[0]["n"]
    if left_out := sum(reports[0]["left_out"].values()):
        lines.append(f"the score covers {n} of {n + left_out} rows")
    if any(counts := [report["out_of_room"] for report in reports]):
        cut_off = " and ".join(map(str, counts))
        lines.append(
            f"{cut_off} replies ran out of room, and count as wrong: try a larger --max-len"
        )
    return lines
