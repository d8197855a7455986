# One configuration from a knndt search (checksum 7b37b23e).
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
  tree:
    max_depth: 3
    cost: gini
    min_samples_leaf: 2
    calibrate: true
    shrinkage: 10
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: e8d614b0f55b
  trial: 1
  cv:
    accuracy: 0.7999999999999999
    balanced_accuracy: 0.7999999999999999
    precision: 0.8194444444444445
    recall: 0.8666666666666667
    specificity: 0.7333333333333334
    npv: 0.9047619047619048
    f1: 0.8094405594405595
    mcc: 0.6570500838785678
    roc_auc: 0.89
    average_precision: 0.8542063492063493
    brier: 0.1268275843231461
    log_loss: 0.4142853608894764
  nested:
    accuracy: 0.7999999999999999
    balanced_accuracy: 0.7999999999999999
    precision: 0.7583333333333333
    recall: 0.9333333333333332
    specificity: 0.6666666666666666
    npv: 0.9249999999999999
    f1: 0.8291375291375291
    mcc: 0.6374574785652649
    roc_auc: 0.8333333333333334
    average_precision: 0.7664285714285715
    brier: 0.14985722450094907
    log_loss: 0.4785662345514854
