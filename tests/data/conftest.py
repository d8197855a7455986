import numpy as np
import pandas as pd
import pytest

from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(save):
    """Loads a DataFrame, a path or a file's text, with `y` as the target unless told otherwise."""

    def read(data, target="y", target_required=True, time=None, **options):
        frame = data if isinstance(data, pd.DataFrame) else None
        source = None if frame is not None else str(save(data) if isinstance(data, str | bytes) else data)
        return load_dataset(
            DataOptions(source=source, target=target, **options),
            frame,
            target_required=target_required,
            time=time,
        )

    return read


@pytest.fixture
def table():
    """Makes a frame of the given columns, beside a measurement `x` and a random target `y`."""

    def make(**columns):
        rows = len(next(iter(columns.values())))
        random = np.random.default_rng(0)
        usual = {"x": random.normal(size=rows).round(2), "y": random.permutation(rows) % 2}
        return pd.DataFrame(usual | columns)

    return make


@pytest.fixture
def clinic():
    return pd.DataFrame(
        {
            "age": [34, 51, 29, 62, 45, 70, 38, 55, 41, 66, 23, 58],
            "bmi": [22.5, 31.2, None, 27.8, 24.1, 29.9, 21.3, 33.4, 26.0, 28.7, 19.8, 30.5],
            "city": ["Köln", "São Paulo", "Köln", None] * 3,
            "pain": ["None", "Mild", "Severe"] * 4,
            "y": ["no", "yes", "no", "no", "yes", "yes"] * 2,
        }
    )
