# One configuration from a knndt search (checksum 9770146a).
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
  blend:
    of: knn
    members:
    - k: 7
      distance: manhattan
      similarity: trend
      scaler: importance_logistic
    - k: 7
      distance: forest
      similarity: trend
      scaler: importance_logistic
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: 7710e9172b66
  trial: 0
  cv:
    accuracy: 0.8666666666666667
    balanced_accuracy: 0.8666666666666667
    precision: 0.9047619047619048
    recall: 0.8666666666666667
    specificity: 0.8666666666666667
    npv: 0.9047619047619048
    f1: 0.8611111111111112
    mcc: 0.7697691138053182
    roc_auc: 0.9500000000000001
    average_precision: 0.9596007696007695
    brier: 0.12169343286983113
    log_loss: 0.3852095143541487
  nested:
    accuracy: 0.8333333333333334
    balanced_accuracy: 0.8333333333333334
    precision: 0.9047619047619048
    recall: 0.7999999999999999
    specificity: 0.8666666666666667
    npv: 0.8461538461538461
    f1: 0.8267973856209151
    mcc: 0.7074174807062209
    roc_auc: 0.9400000000000001
    average_precision: 0.9519084619084618
    brier: 0.13371206553521184
    log_loss: 0.4207540314109431
