# Will a hepatitis patient die? 155 rows with many gaps. Every key here but the source shows its default.
name: hepatitis
data: {source: hepatitis, positive: die, missing: median}
metric: brier
evaluation: nested
cv: {folds: 5, repeats: 5}
search: {sampler: auto}
ablation: true
models: {knn: {}, tree: {}, blend: {}, linear: {}}
