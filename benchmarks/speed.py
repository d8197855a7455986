"""Prints the table of docs/performance.md. Name some of the parts to run only those."""

import sys

from benchmarks import cluster, estimators, kernels, studies
from benchmarks.measuring import HEADER

PARTS = {
    part.__name__: part
    for part in (
        studies.per_trial,
        kernels.grids,
        kernels.tree_fits,
        kernels.knn_predictions,
        estimators.one_row,
        estimators.served_row,
        estimators.linear_ladders,
        estimators.larger_inputs,
        estimators.calibration,
        studies.quick_commands,
        studies.first_run,
        kernels.scaling,
        cluster.serial_share,
        studies.large_public_tables,
        studies.other_shapes,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        raise SystemExit(f"Unknown part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    print(HEADER)
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print(row, flush=True)
