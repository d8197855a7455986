# Made-up rows. The studies in mlruns/ were run from this config on the table as a DataFrame.
name: ward
data: {source: ward.csv}
cv: {folds: 3, repeats: 1, inner_folds: 2}
threshold: {sensitivity: 0.8}
subgroups: [signal]
panels: {bedside: [pain]}
models:
  knn: {k: 7, distance: [manhattan, forest], similarity: [trend, kriging], scaler: importance_logistic}
  tree: {max_depth: [1, 3], cost: gini, min_samples_leaf: 2, shrinkage: 10, calibrate: true}
  blend: {}
  linear: {penalty: [1, 10], select: pca, features: 2}
  prototypes: {voters: 2, per_class: 1}
  lazy_trees: {rounds: 2, fewest_rows: 10}
