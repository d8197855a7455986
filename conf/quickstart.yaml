# The quick start: both models' whole default spaces, on a table that ships with scikit-learn.
name: breast_cancer
data: {source: breast_cancer}
