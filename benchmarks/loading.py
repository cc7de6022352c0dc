"""How long a data file takes to read, at 10,000 rows and at ten times as many.

python benchmarks/loading.py
"""

import json
import tempfile
from functools import partial
from pathlib import Path

from tinyreasoner.datafiles import read_examples

from timing import side_by_side


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("rows.jsonl", "rows.csv"):
            path, seconds = Path(folder) / name, []
            for count in (10_000, 100_000):
                rows = ({"prompt": f"What is half of {n}?", "answer": n / 2} for n in range(count))
                if name == "rows.jsonl":
                    lines = list(map(json.dumps, rows))
                else:
                    lines = ["prompt,answer", *("{prompt},{answer}".format(**row) for row in rows)]
                path.write_text("\n".join(lines), encoding="utf-8")
                assert len(read_examples(path)[0]) == count
                seconds.append(side_by_side({name: partial(read_examples, path)}, 3)[name])
            print(f"{name}: {seconds[0]:.2f} s; ten times the rows, {seconds[1] / seconds[0]:.1f}x")


if __name__ == "__main__":
    main()
