"""Schemathesis sends generated requests, good and bad, and holds each answer to what OpenAPI says."""

import hypothesis
import pytest
import schemathesis
from schemathesis.specs.openapi import checks

from app.outbox import endpoints
from app.web.app import create_app
from tests.support.web import a_charge

STORED = {"id": 1, "refund_id": 1, "reference": "INV-81"}
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_generated_requests_get_documented_answers(api, web, bank, broker, receiver, configure, monkeypatch):
    configure(RATE_LIMIT="1000000/minute")
    endpoints.add(receiver.url, by="test")
    api.put("/charges/INV-81", json=a_charge())
    paid = {"valor": "1.00", "day": "2025-01-06", "note": "So that each list has a row."}
    assert api.post("/charges/INV-81/payments", json=paid).status_code == 201
    # Adding an endpoint looks up its host, so no generated URL may get that far.
    monkeypatch.setattr(endpoints, "add", lambda *_, **__: pytest.fail("A generated URL reached the product."))
    document = create_app().openapi()
    for methods in document["paths"].values():
        for described in methods.values():
            del described["security"]  # Or a sixth of the requests would be spent on wrong keys.
    schema = schemathesis.openapi.from_dict(document).exclude(operation_id="add_endpoint")

    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = hypothesis.strategies.one_of(
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )

        @hypothesis.seed(5)
        @hypothesis.settings(
            max_examples=12, deadline=None, database=None, suppress_health_check=hypothesis.HealthCheck
        )
        @hypothesis.given(cases, hypothesis.strategies.booleans())
        def exercise(case, on_a_stored_row):
            if on_a_stored_row:
                case.path_parameters = {name: STORED[name] for name in case.path_parameters}
            headers = {"Authorization": api.headers["Authorization"]}
            case.call_and_validate(base_url=web.url, headers=headers, checks=CHECKS, allow_redirects=False)

        exercise()
