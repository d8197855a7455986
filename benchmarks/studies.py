"""Whole commands, beside the usual stack."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import DATA, KNNDT, ROOT, Row, as_frame, command, faster, shown, synthetic


def fresh_run(*words, memory=False):
    with tempfile.TemporaryDirectory() as folder:
        ran = command(KNNDT, "run", *words, "--json", folder=folder, memory=memory)
    return ran, {study["model"]: study["trials"] for study in json.loads(ran.output)}


def usual_seconds(source, target, sample):
    """The usual stack's time for one trial: the mean of KNN's and the tree's."""
    with tempfile.TemporaryDirectory() as folder:
        ran = command(sys.executable, "-m", "benchmarks.usual_stack", source, target, sample, folder=folder)
    return statistics.mean(json.loads(ran.output.splitlines()[-1]).values())


def per_trial():
    messidor = ROOT / "conf" / "messidor.yaml"
    ran, trials = fresh_run(messidor, memory=True)  # also warms every cache
    peer, count = usual_seconds("messidor", "", 30), sum(trials.values())
    for work, extra, target in (
        ("Messidor, default run", [], 50),
        (
            "Messidor, `evaluation=cv`, `ablation=false`",
            ["--set", "evaluation=cv", "--set", "ablation=false"],
            100,
        ),
    ):
        seconds = statistics.median(fresh_run(messidor, *extra)[0].seconds for _ in range(3))
        yield faster(f"{work}, per trial ({count:,} in {shown(seconds)})", seconds / count, peer, target)
        if not extra:
            usual = seconds / peer
            yield Row(f"{work}, whole", shown(seconds), "", f"{usual:.0f} usual trials", "40", usual <= 40)
    with tempfile.TemporaryDirectory() as folder:
        script = "import knndt; knndt.run('messidor', quiet=True)"
        seconds = command(sys.executable, "-c", script, folder=folder).seconds
    yield faster(
        f"Messidor, a script that calls `knndt.run`, per trial ({shown(seconds)})", seconds / count, peer
    )
    sampled, trials = fresh_run(messidor, "--trials", 100)
    count = sum(trials.values())
    work = f"Messidor, `--trials 100` (TPE, nested), per trial ({count} in {shown(sampled.seconds)})"
    yield faster(work, sampled.seconds / count, peer)
    yield Row(
        "Messidor, default run, memory", f"{ran.megabytes:.0f} MB", "", "", "1 GB", ran.megabytes < 1024
    )


def quick_commands():
    with tempfile.TemporaryDirectory() as folder:
        for number in range(10):
            as_frame(*synthetic(200, 8, seed=number)).to_csv(Path(folder) / f"table{number}.csv", index=False)
        command(KNNDT, "run", *(f"table{number}.csv" for number in range(10)), folder=folder)

        def seconds(*words):
            return min(command(*words, folder=folder).seconds for _ in range(5))

        peer = seconds(sys.executable, "-c", "import mlflow")
        for words, target in (
            ("--help", 0.3),
            ("compare", 1.5),
            ("export table3 -o best", 1.5),
            ("describe table3.csv", 1.5),
            ("run table3.csv", 3),
            ("predict best table3.csv -o out.csv", None),
            ("report", None),
            ("sync", None),
        ):
            ours = seconds(KNNDT, *words.split())
            name = words.split()[0]
            work = f"`knndt {name}`{' of a finished study' * (name == 'run')}, ten datasets stored"
            met = target and ours / peer <= target
            yield Row(
                work,
                shown(ours),
                shown(peer),
                f"{ours / peer:.2f}× `import mlflow`",
                f"{target}×" if target else "",
                met,
            )


def large_public_tables():
    for file, target in (("magic04.data", "c11"), ("letter-recognition.data", "c1")):
        ran, trials = fresh_run(DATA / file, "--target", target, memory=True)
        peer = 100 * usual_seconds(DATA / file, target, 6)
        work = f"`{file}`, default run ({sum(trials.values()):,} trials), against 100 usual trials"
        yield faster(work, ran.seconds, peer, 1)
        yield Row(f"`{file}`, memory", f"{ran.megabytes:.0f} MB", "", "", "2 GB", ran.megabytes < 2048)


def other_shapes():
    random = np.random.default_rng(0)
    X, y = synthetic(3_000, 12)
    one_hot_heavy = as_frame((X * 3 + random.normal(size=X.shape)).round().astype(int).astype(str), y)
    one_hot_heavy.iloc[:, :-1] = "level " + one_hot_heavy.iloc[:, :-1]
    shapes = {
        "155 × 5": as_frame(*synthetic(155, 5)),
        "300 × 500": as_frame(*synthetic(300, 500)),
        "3,000 × 12 categories, about 300 one-hot columns": one_hot_heavy,
        "5,000 × 8, heavily tied": as_frame(*synthetic(5_000, 8, tied=True)),
        "5,000 × 20, regression": as_frame(*synthetic(5_000, 20, classes=0)),
        "10,000 × 20": as_frame(*synthetic(10_000, 20)),
        "100,000 × 20": as_frame(*synthetic(100_000, 20)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in shapes.items():
            frame.to_csv(Path(folder) / "table.csv", index=False)
            ran, trials = fresh_run(Path(folder) / "table.csv", memory=True)
            limit = ("4 GB", ran.megabytes < 4096) if len(frame) == 100_000 else ()
            work = f"{name}, default run ({sum(trials.values()):,} trials)"
            yield Row(work, shown(ran.seconds), "", f"{ran.megabytes:.0f} MB", *limit)


def first_run():
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = (
            command(
                KNNDT,
                "run",
                "wine",
                "diabetes",
                "--workspace",
                name,
                folder=folder,
                env={"NUMBA_CACHE_DIR": folder},
            ).seconds
            for name in ("cold", "warm")
        )
    yield Row("compiling, on the first run", shown(cold - warm), "", "", "20 s", cold - warm <= 20)
