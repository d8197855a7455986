"""Kills `knndt run` with SIGKILL at random moments, and holds each rerun equal to an unbroken run.

python -m benchmarks.kills [KILLS]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.crashes import kill_when, knndt_run, outcome

STUDIES = (
    ["wine", "--set", "cv.repeats=2", "--set", "models.knn.k={high: 12}"],
    ["diabetes", "--trials", "25", "--set", "cv.repeats=1"],
)


def main(kills=60):
    chance, phases = random.Random(0), {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, words in enumerate(STUDIES):
            unbroken, start = Path(scratch) / f"unbroken{number}", time.monotonic()
            printed = knndt_run(unbroken, words)
            seconds, expected = time.monotonic() - start, outcome(unbroken, printed)
            landed = attempt = 0
            while landed < kills / len(STUDIES):
                attempt += 1
                workspace, moment = (
                    Path(scratch) / f"{number}-{attempt}",
                    time.monotonic() + chance.uniform(0.1, 1) * seconds,
                )
                # Every fifth kill aims at the making of the database, which is too brief for chance to find.
                aimed = attempt % 5 == 0
                due = (
                    (lambda at=workspace: any(at.rglob("*.db*")))
                    if aimed
                    else (lambda at=moment: time.monotonic() > at)
                )
                if not kill_when(workspace, words, due, whole_group=attempt % 3 > 0):
                    continue
                landed += 1
                phase = (
                    "before mlflow.db was in place" if not (workspace / "mlflow.db").exists() else "after it"
                )
                phases[phase] = phases.get(phase, 0) + 1
                if outcome(workspace, knndt_run(workspace, words)) != expected:
                    raise SystemExit(f"Kill {attempt} of {words} changed the outcome.")
    print(f"{sum(phases.values())} kills, and every rerun equalled the unbroken run: {phases}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
