"""The shortest study: search, log to MLflow in the current folder, and export the winner."""

import knndt

result = knndt.run("iris")
print(result)
result.export("experiments/output/iris")
