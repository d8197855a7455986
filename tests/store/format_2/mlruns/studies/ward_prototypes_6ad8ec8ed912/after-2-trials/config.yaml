# One configuration from a knndt search (checksum 5a49aa39).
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
  prototypes:
    voters: 2
    per_class: 1
    strategy: sampling
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: 6ad8ec8ed912
  trial: 0
  cv:
    accuracy: 0.7999999999999999
    balanced_accuracy: 0.7999999999999999
    precision: 0.7583333333333333
    recall: 0.9333333333333332
    specificity: 0.6666666666666666
    npv: 0.9249999999999999
    f1: 0.8291375291375291
    mcc: 0.6374574785652649
    roc_auc: 0.84
    average_precision: 0.8025757575757576
    brier: 0.1489098821394215
    log_loss: 0.47904312389408954
  nested:
    accuracy: 0.7999999999999999
    balanced_accuracy: 0.7999999999999999
    precision: 0.7583333333333333
    recall: 0.9333333333333332
    specificity: 0.6666666666666666
    npv: 0.9249999999999999
    f1: 0.8291375291375291
    mcc: 0.6374574785652649
    roc_auc: 0.86
    average_precision: 0.81006734006734
    brier: 0.1377070337572094
    log_loss: 0.4583566975428597
