"""The benchmarks call the inner layers, so a change there can break them unseen."""

import importlib

import pytest

from benchmarks import honesty
from knndt.metric_names import METRICS_BY_TASK


def test_the_honesty_benchmark_has_a_truth_for_every_interval():
    found = honesty.intervals("1 split", 0, ["knn", "tree"])
    assert {row["of"] for row in found} == {*METRICS_BY_TASK["classification"], "baseline", "ablation"}


def test_the_speed_benchmark_finds_what_it_imports():
    pytest.importorskip("psutil")
    assert "messidor" in importlib.import_module("benchmarks.speed").PARTS


def test_the_readers_benchmark_reads_every_format():
    pytest.importorskip("psutil")
    readers = importlib.import_module("benchmarks.readers")
    assert len(list(readers.readers([(30, 4)]))) == len(readers.FORMATS)
