# One configuration from a knndt search (checksum bba064a3).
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
  lazy_trees:
    rounds: 2
    fewest_rows: 10
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: 694710c140f7
  trial: 0
  cv:
    accuracy: 0.85
    balanced_accuracy: 0.85
    precision: 0.8451548451548452
    recall: 0.8666666666666667
    specificity: 0.8333333333333334
    npv: 0.8974358974358975
    f1: 0.8426095075711443
    mcc: 0.7208252792665308
    roc_auc: 0.9133333333333334
    average_precision: 0.8733982683982684
    brier: 0.11408333333333331
    log_loss: 2.5420514993578167
  nested:
    accuracy: 0.85
    balanced_accuracy: 0.85
    precision: 0.8451548451548452
    recall: 0.8666666666666667
    specificity: 0.8333333333333334
    npv: 0.8974358974358975
    f1: 0.8426095075711443
    mcc: 0.7208252792665308
    roc_auc: 0.9133333333333334
    average_precision: 0.8733982683982684
    brier: 0.11408333333333331
    log_loss: 2.5420514993578167
