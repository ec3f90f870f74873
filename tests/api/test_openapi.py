"""Requests generated from the OpenAPI document, valid and not, must get answers that it describes."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

PATIENCE_SECONDS = 120  # files are read at a low priority, beside the other tests
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def document(server):
    return schemathesis.openapi.from_url(str(server.base_url.join("/openapi.json")))


@pytest.mark.parametrize("mode", list(GenerationMode), ids=str)
@pytest.mark.parametrize("path", ["/forecast", "/forecast/batch", "/forecast/file", "/backtest/file"])
@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_every_answer_is_as_documented(document, path, mode, data):
    data.draw(document[path]["POST"].as_strategy(generation_mode=mode)).call_and_validate(
        checks=CHECKS, timeout=PATIENCE_SECONDS
    )


@pytest.mark.parametrize("path", ["/forecast/file", "/backtest/file", "/check/file"])
def test_answers_to_a_real_file_are_as_documented(document, home_csv, path):
    case = document[path]["POST"].Case(body=home_csv.read_bytes(), media_type="application/octet-stream")
    assert case.call_and_validate(checks=CHECKS, timeout=PATIENCE_SECONDS).status_code == 200


@pytest.mark.parametrize("planner", ["emhass", "eos", "predbat"])
def test_a_planners_answer_is_as_documented(document, planner):
    example = document.raw_schema["components"]["schemas"]["ForecastRequest"]["examples"][0]
    case = document["/forecast"]["POST"].Case(body=example, query={"format": planner})
    assert case.call_and_validate(checks=CHECKS, timeout=PATIENCE_SECONDS).status_code == 200


def test_each_routes_example_works_in_each_format(server):
    described = server.get("/openapi.json").json()
    schemas, refused = described["components"]["schemas"], {}
    names = ("ForecastRequest", "MeterCsv", "ForecastsCsv")
    request, table, forecasts = (schemas[name]["examples"][0] for name in names)
    bodies = {"/forecast": {"json": request}, "/forecast/batch": {"json": {"requests": [request]}}}
    bodies["/score/file"] = {"files": {"forecasts": forecasts, "file": table}}
    for path, methods in described["paths"].items():
        query = {it["name"]: it["schema"] for it in methods.get("post", {}).get("parameters", ())}
        for form in query.get("format", {"enum": [""]})["enum"] if "post" in methods else ():
            quick = {"model": "gru"} if "model" in query else {}
            answer = server.post(
                path, params={"format": form} | quick, **bodies.get(path, {"content": table})
            )
            if answer.status_code != 200:
                refused[path, form] = answer.text
    assert refused == {}
