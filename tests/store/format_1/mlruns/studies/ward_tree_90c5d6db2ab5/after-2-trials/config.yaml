# One configuration from a knndt search (checksum a2007048).
name: ward
data:
  missing: regression
metric: brier
evaluation: nested
selection: best
cv:
  folds: 3
  repeats: 1
  inner_folds: 5
ablation: false
seed: 0
models:
  tree:
    max_depth: 1
    cost: gini
    min_samples_leaf: 2
origin:
  dataset: ward
  data_hash: 0581d49b03b37a42bb71c212c9723e1c6f23ec1db86e14387ff821685208e564
  study: 90c5d6db2ab5
  trial: 0
  cv:
    accuracy: 0.7014652014652015
    balanced_accuracy: 0.7103174603174603
    precision: 0.6944444444444445
    recall: 0.8095238095238094
    specificity: 0.6111111111111112
    f1: 0.7131465026201868
    mcc: 0.4743542733685882
    roc_auc: 0.7103174603174603
    average_precision: 0.6541514041514042
    brier: 0.2523834496830023
    log_loss: 4.146139247124181
  nested:
    accuracy: 0.7014652014652015
    balanced_accuracy: 0.7103174603174603
    precision: 0.6944444444444445
    recall: 0.8095238095238094
    specificity: 0.6111111111111112
    f1: 0.7131465026201868
    mcc: 0.4743542733685882
    roc_auc: 0.7103174603174603
    average_precision: 0.6541514041514042
    brier: 0.2523834496830023
    log_loss: 4.146139247124181
