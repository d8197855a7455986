# One configuration from a knndt search (checksum e5a10b35).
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
  knn:
    k: 3
    distance: correlation_weighted
    similarity: cosine
    scaler: discriminant
origin:
  dataset: ward
  data_hash: 0581d49b03b37a42bb71c212c9723e1c6f23ec1db86e14387ff821685208e564
  study: 297c5872f5f5
  trial: 0
  cv:
    accuracy: 0.6758241758241758
    balanced_accuracy: 0.6865079365079364
    precision: 0.6805555555555555
    recall: 0.7142857142857143
    specificity: 0.6587301587301587
    f1: 0.6707070707070707
    mcc: 0.39625933645789413
    roc_auc: 0.7630385487528345
    average_precision: 0.6727687656259085
    brier: 0.23387327992922602
    log_loss: 5.659474175955715
  nested:
    accuracy: 0.6501831501831502
    balanced_accuracy: 0.6626984126984127
    precision: 0.6583333333333333
    recall: 0.7142857142857143
    specificity: 0.6111111111111112
    f1: 0.654040404040404
    mcc: 0.35955238745414153
    roc_auc: 0.7551020408163266
    average_precision: 0.6616576545147973
    brier: 0.2373615755094519
    log_loss: 5.67345676705875
