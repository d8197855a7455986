# Logistic regression and a random forest beside ours, on the same folds.
# `estimator` imports and runs the code that it names: run only configs that you trust.
name: wine_own_models
data: {source: wine}
cv: {repeats: 1}
search: {trials: 12}
models:
  knn: {}
  tree: {}
  logistic:
    estimator: sklearn.linear_model:LogisticRegression
    C: {low: 1e-3, high: 100, log: true}
    max_iter: 1000
  forest:
    estimator: sklearn.ensemble:RandomForestClassifier
    n_estimators: 50
    max_depth: [4, 8]
