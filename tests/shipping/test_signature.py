"""A model's signature names its columns, and takes away nothing that the model can read."""

import json

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations

from tests.shipping.models import awkward, new_rows
from tests.tables import quick


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder, result = tmp_path_factory.mktemp("export"), quick(awkward(), models={"linear": {"penalty": 1}})
    result.export(folder)
    return result, mlflow.pyfunc.load_model(str(folder / "model"))


def test_the_signature_has_inputs_outputs_and_params(shipped):
    result, model = shipped
    signature = model.metadata.signature
    assert signature.inputs.input_names() == [column.name for column in result.data.features]
    assert signature.outputs.to_dict() == [{"type": "string", "name": "prediction", "required": True}]
    assert [param.name for param in signature.params] == ["probabilities", "threshold"]


@pytest.mark.parametrize("rename", [str, str.upper])
def test_the_model_and_its_server_read_what_the_pipeline_reads(shipped, rename):
    result, model = shipped
    rows = new_rows().rename(columns=rename).assign(extra=1)
    rows[rename("kind")] = rows[rename("kind")].fillna("select")  # a CSV cannot tell None from "None"
    expected = result.pipeline.predict(rows).tolist()
    assert model.predict(rows).tolist() == expected

    def served(body, kind="application/json"):
        answer = invocations(body, kind, model, model.metadata.get_input_schema())
        return json.loads(answer.response)["predictions"]

    records = json.loads(rows.to_json(orient="records"))
    by_column = {name: [row[name] for row in records] for name in rows}
    assert served(rows.to_csv(index=False), "text/csv") == expected
    for body in ({"dataframe_records": records}, {"inputs": by_column}, {"inputs": records}):
        assert served(json.dumps(body)) == expected
    assert served(json.dumps({"inputs": records[0]})) == expected[:1]
    asked = {"dataframe_records": records, "params": {"probabilities": True, "threshold": 0.1}}
    table = pd.DataFrame(served(json.dumps(asked)))
    assert ((table["prediction"] != "no") == (table.iloc[:, 2] >= 0.1)).all()
    with pytest.raises(MlflowException, match="Missing column: the model needs 'kind'"):
        model.predict(rows.drop(columns=rename("kind")))


def test_other_peoples_models_are_still_held_to_their_signatures(shipped):
    schema = shipped[1].metadata.get_input_schema()
    with pytest.raises(MlflowException, match="missing inputs"):
        mlflow.pyfunc._validate_prediction_input(
            pd.DataFrame({"a": [1]}), None, schema, None, "mlflow.sklearn"
        )
