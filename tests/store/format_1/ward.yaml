# Made-up rows. The studies in mlruns/ were run from this config on the table as a DataFrame.
name: ward
data: {source: ward.csv, missing: regression}
cv: {folds: 3, repeats: 1}
models:
  knn: {k: [3, 7], distance: correlation_weighted, similarity: cosine, scaler: discriminant}
  tree: {max_depth: [1, 3], cost: gini, min_samples_leaf: 2}
