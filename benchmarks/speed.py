"""Prints every measured speed. Name some of the parts to run only those."""

import sys

from benchmarks import commands, estimators, explorer, kernels, readers, server, studies, suites
from benchmarks.measuring import HEADER

PARTS = {
    part.__name__: part
    for part in (
        studies.small_table,
        studies.messidor,
        kernels.tree_fits,
        kernels.knn_predictions,
        kernels.grids,
        server.http_logging,
        suites.suite_on_cores,
        suites.suite_on_dask,
        commands.after_a_run,
        commands.optional_models,
        estimators.one_row,
        estimators.served_row,
        estimators.linear_ladders,
        estimators.larger_inputs,
        estimators.calibration,
        readers.readers,
        explorer.explorer,
        studies.first_run,
        kernels.scaling,
        studies.growth,
        studies.large_tables,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        raise SystemExit(f"Unknown part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    print(HEADER)
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print(row, flush=True)
