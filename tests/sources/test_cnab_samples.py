"""Public sample files, which are not ours to ship. They are read if they lie beside the project."""

import json
from collections import Counter
from pathlib import Path

import pytest

from app.core.errors import InvalidInput
from app.sources.cnab.reader import read_return_file

SAMPLES = sorted((Path(__file__).parents[3] / "shared/cnab/files").glob("*.ret"))
FIELDS = {
    "line": "line",
    "nosso_numero": "nosso_numero",
    "paid_on": "data_pagamento",
    "credited_on": "data_credito",
    "face_value": "valor",
    "paid_value": "valor_pago",
    "fee": "tarifa",
}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_public_sample_gives_its_expected_payments(path):
    expected = json.loads(Path(f"{path}.expected.json").read_text())

    with path.open("rb") as file:
        if expected["expect"] == "reject":
            with pytest.raises(InvalidInput):
                read_return_file(file, expected["bank"])
            return
        titles = list(read_return_file(file, expected["bank"]).titles())

    payments = [title for title in titles if title.occurrence.effect == "payment"]
    assert Counter(title.code for title in titles) == expected["occurrences"]
    assert [[str(getattr(title, name)) for name in FIELDS.values()] for title in payments] == [
        [str(payment[name]) for name in FIELDS] for payment in expected["payments"]
    ]
