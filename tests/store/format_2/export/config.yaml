# One configuration from a knndt search (checksum f8e58b4c).
# The checksum of model/ is ca3bbb9c.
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
  knn:
    k: 7
    distance: manhattan
    similarity: trend
    scaler: importance_logistic
origin:
  dataset: ward
  data_hash: f234b18ec68eb43f4db2cdc4930b645674181a31eecc8c5075faf5b1a05cca37
  study: 24c95eb8090d
  trial: 2
  cv:
    accuracy: 0.8833333333333333
    balanced_accuracy: 0.8833333333333333
    precision: 0.9047619047619048
    recall: 0.9
    specificity: 0.8666666666666667
    npv: 0.923076923076923
    f1: 0.8856209150326797
    mcc: 0.79615101880444
    roc_auc: 0.9500000000000001
    average_precision: 0.9596007696007695
    brier: 0.12168802973631755
    log_loss: 0.3868519465839991
  nested:
    accuracy: 0.8166666666666668
    balanced_accuracy: 0.8166666666666668
    precision: 0.9047619047619048
    recall: 0.7666666666666666
    specificity: 0.8666666666666667
    npv: 0.8278388278388279
    f1: 0.8022875816993463
    mcc: 0.681035575707099
    roc_auc: 0.9066666666666667
    average_precision: 0.8815584415584415
    brier: 0.13715133978194669
    log_loss: 0.9902648497294605
