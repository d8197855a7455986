"""Both models on every built-in table, in one comparison. Then try `knndt ui` or `knndt report`.

python experiments/across_datasets.py [DATASET...]
"""

import subprocess
import sys

import knndt

for name in sys.argv[1:] or ["breast_cancer", "wine", "iris", "diabetes", "hepatitis", "messidor"]:
    knndt.run(name)
subprocess.run([sys.executable, "-m", "knndt", "compare", *sys.argv[1:]], check=True)
