"""How long a data file takes to read, at 100,000 rows and at ten times as many.

python benchmarks/loading.py
"""

import json
import tempfile
import time
from pathlib import Path

from tinyreasoner.datafiles import read_examples


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("rows.jsonl", "rows.csv"):
            path, seconds = Path(folder) / name, []
            for count in (100_000, 1_000_000):
                rows = ({"prompt": f"What is half of {n}?", "answer": n / 2} for n in range(count))
                if name == "rows.jsonl":
                    lines = list(map(json.dumps, rows))
                else:
                    lines = ["prompt,answer", *("{prompt},{answer}".format(**row) for row in rows)]
                path.write_text("\n".join(lines), encoding="utf-8")
                start = time.perf_counter()
                assert len(read_examples(path)[0]) == count
                seconds.append(time.perf_counter() - start)
            print(f"{name}: {seconds[0]:.2f} s; ten times the rows, {seconds[1] / seconds[0]:.1f}x")


if __name__ == "__main__":
    main()
