"""Projects study folders into MLflow. No other package imports MLflow."""

import os
import sys

# MLflow reads these at import, so they are set before any module of this package can import it.
QUIET_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOG_UV_FILES": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
}
if "mlflow" not in sys.modules:  # else the caller is using it, with settings of their own
    os.environ.update(QUIET_MLFLOW)
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
