"""What a study of format 1 did not record, worked out from what it did."""

from pathlib import Path
from typing import Any

from knndt.families import FAMILIES
from knndt.records.data import DataSummary
from knndt.records.study import Dimension
from knndt.resampling.stratified import StratifiedSplitter, manner
from knndt.search.catalogue import Declared
from knndt.search.lookup import bare_family, find_family
from knndt.search.space import Space
from knndt.search.traits import traits_of


def with_traits(fields: dict[str, Any], path: Path) -> dict[str, Any]:
    reference, protocol, data = fields["estimator"], fields["protocol"], DataSummary(**fields["data"])
    # Reading a study must not import the user's code.
    family = find_family(reference, reference) if reference in FAMILIES else bare_family(reference)
    declared = Declared.of(reference, family, [])
    dimensions = {name: Dimension(**own) for name, own in fields["space"].items()}
    conditions = {
        own.name: (own.only_with[0], list(own.only_with[1]))
        for own in family.parameters
        if own.only_with and own.name in dimensions
    }
    fixed = {"imputer": "regression" if fields["config"]["data"]["missing"] == "regression" else "median"}
    rule = protocol["selection"] if protocol["folds"] > 1 else "best"
    space = Space(dimensions, conditions)
    return fields | {
        "traits": traits_of(fields["model"], declared, space, fixed | dict(family.fixed), data, rule),
        "protocol": protocol
        | {"scheme": StratifiedSplitter.scheme, "manner": manner(protocol["seed"], bool(data.classes))},
        "ablation": fields["config"]["ablation"],
    }
