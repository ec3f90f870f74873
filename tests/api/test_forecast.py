import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

WEEK = [0.3 + 0.2 * (hour % 24 > 16) + 0.01 * (hour * 7 % 11) for hour in range(168)]
START = {"start": "2026-03-02T00:00", "timezone": "Europe/Amsterdam"}


def ask(server, **body):
    response = server.post("/forecast", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def test_readings_alone_get_every_field(server):
    answer = ask(server, readings=WEEK)
    assert list(answer) == ["forecast", "baseline", "mean", "quantiles", "times", "model", "notes"]
    assert answer["baseline"] == WEEK[-24:]
    assert answer["forecast"] == pytest.approx(WEEK[-24:], abs=0.12)
    assert list(answer["quantiles"]) == ["0.1", "0.9"]
    assert (answer["times"], answer["model"], answer["notes"]) == (None, "gru", [])


def test_the_example_command_writes_a_request(server, wattcast):
    result = wattcast("example", "--format", "json")
    assert "synthetic" in result.stderr
    assert ask(server, **json.loads(result.stdout))["notes"] == []


def test_health_and_model_info(server):
    assert server.get("/health").json()["status"] == "ok"
    info = server.get("/model-info").json()
    assert info["default"] == "gru"
    assert [(m["name"], m["cell"], m["runtime"]) for m in info["models"]] == [
        ("gru", "gru", "onnx"),
        ("lstm", "lstm", "onnx"),
    ]
    assert all(m["training"]["data"]["readings"] > 1e7 and m["scores"] for m in info["models"])


def test_times_follow_the_clock_change(server):
    times = ask(server, readings=WEEK, start="2026-03-22T00:00", timezone="Europe/Amsterdam")["times"]
    assert times[1:3] == ["2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+02:00"]
    assert times[-1] == "2026-03-30T00:00:00+02:00"


def test_a_long_history_is_cut_without_moving_the_times(server):
    answer = ask(server, readings=WEEK * 5, start="2026-01-05T00:00+01:00", history_days=28)
    assert answer["times"][0] == "2026-02-09T00:00:00+01:00"
    assert answer["forecast"] == ask(server, readings=WEEK * 4, start="2026-01-12T00:00+01:00")["forecast"]


def test_utc_without_a_zone_gives_times_but_no_calendar(server):
    answer = ask(server, readings=WEEK, start="2026-03-02T00:00Z")
    assert answer["times"][0] == "2026-03-09T00:00:00+00:00"
    assert answer["forecast"] == ask(server, readings=WEEK)["forecast"]
    assert "calendar is not used" in answer["notes"][-1]


def test_a_short_temperature_list_gets_a_note(server):
    assert "unknown: for 20 of the 24" in ask(server, readings=WEEK, temperature=[5] * 172)["notes"][0]


def test_any_levels_come_in_order_with_the_median_as_the_forecast(server):
    answer = ask(server, readings=WEEK, quantiles=[0.05, 0.25, 0.5, 0.51, 0.95])
    assert answer["quantiles"]["0.5"] == answer["forecast"]
    assert (np.diff(list(answer["quantiles"].values()), axis=0) > 0).all()


def test_requests_sent_together_get_their_own_answers(server):
    bodies = [
        {"readings": [value * (n + 1) for value in WEEK], "hours": 24 + n % 2} | (START if n % 3 else {})
        for n in range(24)
    ]
    alone = [ask(server, **body) for body in bodies]
    with ThreadPoolExecutor(24) as pool:
        together = list(pool.map(lambda body: ask(server, **body), bodies))
    for one, other in zip(alone, together, strict=True):
        assert other["forecast"] == pytest.approx(one["forecast"], rel=1e-4)
        assert other["baseline"] == one["baseline"]


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"readings": WEEK[:30]}, "readings", "18 hours earlier"),
        ({"readings": [*WEEK, "0.5"]}, "readings", "JSON numbers"),
        ({"readings": [*WEEK, True]}, "readings", "JSON numbers"),
        ({"readings": [*WEEK, float("inf")]}, "readings", "finite"),
        ({"readings": [*WEEK, float("nan")]}, "readings", "null for a missing hour"),
        ({"readings": WEEK + [None] * 85}, "readings", "Only 83 of the last 168"),
        ({"readings": [*(5000 + np.cumsum(WEEK)).tolist(), None]}, "readings", "running counter"),
        ({"readings": [None] * 168}, "readings", "Only 0 of the last 168"),
        ({"readings": [1e300] * 168}, "readings", "larger unit"),
        ({"temperature": [5] * 24}, "temperature", "need 168 to 192"),
        ({"temperature": [5] * 193}, "temperature", "need 168 to 192"),
        ({"temperature": [280] * 192}, "temperature", "°C"),
        ({"start": "2026-03-02T00:00"}, "start", "no offset"),
        ({"start": "yesterday"}, "start", "ISO 8601"),
        ({"start": "0001-01-01T00:00Z"}, "start", "year"),
        (START | {"start": "2026-10-25T02:00"}, "start", "skipped or repeated"),
        (START | {"timezone": "../../etc/passwd"}, "timezone", "IANA"),
        (START | {"country": "Holland"}, "country", "such as NL"),
        (START | {"country": "XX"}, "country", "such as NL"),
        (START | {"country": "DE-XX"}, "country", "BY"),
        ({"country": "NL"}, "country", "`start`"),
        ({"model": "transformer"}, "model", "gru, lstm"),
        ({"hours": 169}, "hours", "1 to 168"),
        ({"quantiles": [0.99]}, "quantiles", "0.05 to 0.95"),
        ({"quantiles": ["0.5"]}, "quantiles", "0.05 to 0.95"),
        ({"temprature": []}, "temprature", "Did you mean temperature?"),
    ],
)
def test_bad_input_is_told_its_cause_and_cure(server, change, field, words):
    response = server.post("/forecast", content=json.dumps({"readings": WEEK} | change))
    assert response.status_code == 422
    (problem,) = response.json()["detail"]
    assert problem["loc"][:2] == ["body", field]
    assert words in problem["msg"]
    assert len(response.content) < 600


@pytest.mark.parametrize("body", [b"", b"[1, 2]", b"{", b"\xff\xfe", b"[" * 5000])
def test_a_body_that_is_no_request_is_told_what_one_is(server, body):
    response = server.post("/forecast", content=body)
    assert response.status_code == 422
    assert '"readings"' in response.json()["detail"][0]["msg"]


def test_other_methods_are_refused(server):
    assert server.get("/forecast").status_code == 405


def test_a_start_off_the_hour_gets_a_note(server):
    assert "begin at :17" in str(ask(server, readings=WEEK, start="2026-03-02T00:17+01:00")["notes"])
