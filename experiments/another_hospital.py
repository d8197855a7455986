"""A model of heart disease from Cleveland, tested at the Long Beach VA and in Switzerland.

    python experiments/another_hospital.py FOLDER

FOLDER holds, at any depth, processed.cleveland.data, processed.va.data and processed.switzerland.data of the
UCI Heart Disease data (A. Janosi, W. Steinbrunn, M. Pfisterer and R. Detrano; CC BY 4.0).
"""

import sys
from pathlib import Path

import pandas as pd

import knndt

COLUMNS = [
    *("age", "sex", "chest_pain", "resting_bp", "cholesterol", "high_sugar", "resting_ecg", "max_heart_rate"),
    *("exercise_angina", "st_depression", "st_slope", "vessels", "thallium", "disease"),
]


def hospital(name):
    file = next(Path(sys.argv[1]).rglob(f"processed.{name}.data"))
    table = pd.read_csv(file, names=COLUMNS, na_values="?")
    return table.assign(disease=table["disease"] > 0)


result = knndt.run(
    hospital("cleveland"),
    "disease",
    name="heart",
    test=hospital("va"),
    threshold={"sensitivity": 0.9},
    subgroups=["sex"],
    panels={"bedside": ["age", "sex", "chest_pain", "resting_bp"]},
    model=["blend", "linear"],
    set={
        "data.missing_codes": {"cholesterol": [0]},  # as the other hospitals write an unknown value
        "data.categorical": ["chest_pain", "resting_ecg", "thallium"],
        "cv.repeats": 2,
    },
    track=False,
    quiet=True,
)
print(result)
print("\nSwitzerland", result.evaluate(hospital("switzerland"), against=result["linear"]), sep="\n")
result.report("experiments/output/heart.html")
