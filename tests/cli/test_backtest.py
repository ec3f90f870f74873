"""What a backtest writes beside its scores, from the command and from the file route."""

import io
import json
from datetime import date, timedelta

import polars as pl
import pytest

SINCE = date.today() - timedelta(9)
ROUTINE = {"timezone": "Europe/Amsterdam", "model": "gru", "day": "tomorrow", "issued": "9:30", "delay": 24}
ROUTINE |= {"since": str(SINCE), "by": "week"}
FLAGS = [word for name, value in ROUTINE.items() for word in (f"--{name}", value)]


def test_the_command_and_the_route_give_the_same_scores_forecasts_and_chart(
    wattcast, server, home_csv, tmp_path
):
    rows, days, plot = tmp_path / "rows.csv", tmp_path / "days.csv", tmp_path / "plot.svg"
    outputs = ("--forecasts", rows, "--days-output", days, "--plot", plot)
    document = json.loads(wattcast("backtest", home_csv, *FLAGS, *outputs, "--format", "json").stdout)
    assert document["schedule"] == {"day": "tomorrow", "issued": "09:30", "delay": 24, "since": str(SINCE)}
    assert document["first"].startswith(f"{SINCE}T00:00")
    table = pl.read_csv(rows)
    assert table.columns == [
        "issued",
        "model",
        "time",
        "forecast",
        "mean",
        "baseline",
        "q0.1",
        "q0.9",
        "actual",
    ]
    assert len(pl.read_csv(days)) == table["issued"].n_unique() == document["forecasts"]
    misses = table.group_by(pl.col("time").str.head(10)).agg(
        (pl.col("forecast") - pl.col("actual")).abs().sum()
    )
    worst = date.fromisoformat(misses.sort("forecast")["time"][-1])
    assert f"The worst day: {worst:%A %Y-%m-%d}" in plot.read_text()

    def post(**more):
        return server.post("/backtest/file", params=ROUTINE | more, content=home_csv.read_bytes())

    answer = post(chart=True).json()
    assert len(answer.pop("chart")["vconcat"]) == 2
    assert answer | {"notes": None} == document | {"notes": None}  # which spell options differently
    assert pl.read_csv(io.BytesIO(post(forecasts=True, format="csv").content)).equals(table)
    assert len(post(forecasts=True).json()["forecasts"]) == len(table)
    assert len(post(forecasts=True, format="table").text.splitlines()) == len(table) + 1


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--forecasts", "-"), "Standard output already takes the report"),
        (("--forecasts", "rows.xlsx"), "tells no format"),
        (("--plot", "chart.gif"), "Cannot draw into"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused(wattcast, home_csv, tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    result = wattcast("backtest", home_csv, *words)
    assert result.exit_code == 1 and said in result.stderr and not result.stdout


def test_the_forecasts_never_replace_the_readings(wattcast, home_csv):
    assert "would overwrite" in wattcast("backtest", home_csv, "--forecasts", home_csv).stderr


def test_the_route_refuses_a_replay_that_would_hold_a_worker_for_minutes(server, wattcast):
    def refusal(days, **query):
        answer = server.post(
            "/backtest/file", params=query, content=wattcast("example", "--days", days).stdout
        )
        assert answer.status_code == 422
        return answer.text

    assert "replay 740 days" in refusal(740, day="tomorrow")
    levels = ",".join(str(level / 100) for level in range(10, 30))
    assert "fewer quantiles" in refusal(20, hours=168, step_minutes=15, quantiles=levels)
