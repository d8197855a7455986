# The quick start: the default models' whole spaces, on a table that ships with scikit-learn.
name: breast_cancer
data: {source: breast_cancer}
