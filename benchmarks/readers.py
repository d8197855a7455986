"""Reading a table, beside pandas' reader. Times are CPU time.

A usual table has 1,000 rows and 20 columns. These have ten times the rows, or ten times the columns.
knndt's time covers all that `describe` works out (kinds, ids, groups, cautions); pandas reads cells alone.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyreadstat

from benchmarks.measuring import Row, shown
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions
from knndt.data.read.files import read_table
from knndt.data.read.header import find_table

SHAPES = [(10_000, 20), (1_000, 200)]
# By format: the file's ending, how it is written, and pandas' fastest reader.
FORMATS = {
    "CSV": (".csv", partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "zip": (".csv.zip", partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "Excel": (
        ".xlsx",
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
    "SPSS": (".sav", pyreadstat.write_sav, pd.read_spss),
    "Stata": (".dta", pyreadstat.write_dta, pd.read_stata),
    "SAS": (
        ".xpt",
        partial(pyreadstat.write_xport, file_format_version=5),
        partial(pd.read_sas, encoding="ascii"),
    ),
}


def patients(rows, columns):
    """Measurements with gaps, counts and categories, in the shares 2 : 1 : 1."""
    random = np.random.default_rng(0)
    kinds = [
        lambda: random.normal(50, 10, rows).round(2),
        lambda: np.where(random.random(rows) < 0.05, np.nan, random.lognormal(size=rows).round(2)),
        lambda: random.poisson(3, rows),
        lambda: random.choice(["none", "mild", "severe"], rows),
    ]
    frame = pd.DataFrame({f"v{place}": kinds[place % 4]() for place in range(columns)})
    return frame.assign(target=random.choice(["no", "yes"], rows))


def cpu_time(work):
    """The least of two."""
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def readers(shapes=SHAPES):
    for rows, columns in shapes:
        frame = patients(rows, columns)
        for name, (ending, write, read) in FORMATS.items():
            with TemporaryDirectory() as folder:
                write(frame, path := Path(folder, "table" + ending))
                options = DataOptions(source=str(path))
                cells = cpu_time(partial(read_table, path, options, partial(find_table, options=options)))
                whole, peer = cpu_time(partial(load_dataset, options)), cpu_time(partial(read, path))
            result = f"cells alone {shown(cells)}, {cells / peer:.1f}× the peer's"
            yield Row(f"Read and describe {name}, {rows:,} × {columns}", shown(whole), shown(peer), result)
