"""Calls the command line within the test's process, which spares each call its imports."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from knndt.cli import main

SMALL = [
    *("--set", "models={}"),
    *("--set", "models.knn={k: [1, 5, 9], distance: euclidean, similarity: constant, scaler: standard}"),
    *("--set", "models.tree={max_depth: [1, 3], min_samples_leaf: 5}"),
    *("--set", "cv.repeats=1"),
]


class Ran(NamedTuple):
    status: int
    output: str
    errors: str

    def json(self):
        assert self.status == 0, self.errors
        return json.loads(self.output)


def knndt(*words, typed=""):
    output, errors = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["knndt", *map(str, words)]),
        patch("sys.stdin", io.StringIO(typed)),
        patch("knndt.cli.gc"),
        redirect_stdout(output),
        redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as stop:
            return Ran(stop.code or 0, output.getvalue(), errors.getvalue())
