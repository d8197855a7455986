# KNN without learnt parts and the tree without shrinkage: the default spaces of knndt 0.1.0.
# Give your own table with --set data.source=FILE.
data: {source: breast_cancer}
models:
  knn:
    k: {low: 1, high: 50}
    distance: [euclidean, manhattan, correlation_weighted]
    similarity: [constant, inverse_distance, cosine]
    scaler: [none, standard, minmax, rank, discriminant]
  tree:
    max_depth: {low: 1, high: 25}
