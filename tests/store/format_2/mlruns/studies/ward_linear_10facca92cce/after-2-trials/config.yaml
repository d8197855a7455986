# One configuration from a knndt search (checksum 4113a8bd).
name: ward
data:
  target: target
  missing: median
metric: brier
evaluation: nested
selection: best
cv:
  folds: 3
  repeats: 1
  inner_folds: 2
threshold:
  sensitivity: 0.8
subgroups:
- signal
panels:
  bedside:
  - pain
ablation: false
seed: 0
models:
  linear:
    penalty: 10
    select: pca
    features: 2
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: 10facca92cce
  trial: 1
  cv:
    accuracy: 0.6
    balanced_accuracy: 0.6
    precision: 0.5787878787878787
    recall: 0.7999999999999999
    specificity: 0.4000000000000001
    npv: 0.6555555555555556
    f1: 0.6673504273504273
    mcc: 0.21597383536384637
    roc_auc: 0.63
    average_precision: 0.6935871953983407
    brier: 0.23731639703776475
    log_loss: 0.6667728172494432
  nested:
    accuracy: 0.5833333333333334
    balanced_accuracy: 0.5833333333333334
    precision: 0.5777777777777778
    recall: 0.7333333333333333
    specificity: 0.4333333333333333
    npv: 0.6121212121212122
    f1: 0.6371929824561403
    mcc: 0.1774838174178713
    roc_auc: 0.6333333333333333
    average_precision: 0.6963649731761187
    brier: 0.24095188597543782
    log_loss: 0.6745970868674993
