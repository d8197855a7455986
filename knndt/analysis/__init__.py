"""What the scores mean: intervals, ablation, importance and comparisons."""
