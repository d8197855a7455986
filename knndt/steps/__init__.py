"""What is fitted before or after a model. To add one, write a file with a `Step` and list it here."""

# Every family has these. One whose settings are not searched does what their `unset` values say.
STEPS = {
    "encode": "knndt.steps.encode:ENCODE",
    "select": "knndt.steps.select:SELECT",
    "scale": "knndt.steps.scale:SCALE",
    "calibrate": "knndt.steps.calibrate:CALIBRATE",
    "decide": "knndt.steps.decide:DECIDE",
}
