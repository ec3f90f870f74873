"""A comparison as a table and as a chart."""

from statistics import fmean
from typing import Any

import numpy as np

from wattcast.forecasting.replay import choose_origins, replay
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.reports.text import number_format, percent, table
from wattcast.units import HOURS_PER_DAY
from wattcast_training.comparison.advice import advice
from wattcast_training.comparison.run import CLASSIC, Comparison


def comparison_text(comparison: Comparison) -> str:
    contenders, unit = comparison.contenders, comparison.site.unit
    naive = contenders[PERSISTENCE].mae
    number = number_format(naive)
    rows = [["", f"MAE ({unit})" if unit else "MAE", "spread", "gain", "seconds an epoch", "parameters"]] + [
        [
            each.name,
            number(each.mae),
            number(each.spread) if len(each.maes) > 1 else "-",
            percent(1 - each.mae / naive if naive else None),
            "-" if each.seconds_an_epoch is None else f"{each.seconds_an_epoch:.2f}",
            f"{each.parameters:,}",
        ]
        for each in contenders.values()
    ]
    days = (len(comparison.site.load) - comparison.held_out_from) // HOURS_PER_DAY
    heading = (
        f"{comparison.backtest.forecasts} forecasts of 24 h in the last {days} days, which were held out. "
        f"{comparison.steps} batches for each of {len(contenders[CLASSIC['gru']].runs)} seeds."
    )
    return "\n\n".join([heading, table(rows), "\n".join(advice(contenders, comparison.spec))])


def comparison_chart(comparison: Comparison) -> dict[str, Any]:
    def panel(title: str, rows: list[dict[str, Any]], x: str, y: str | None) -> dict[str, Any]:
        return {
            "title": title,
            "width": 640,
            "height": 260,
            "data": {"values": rows},
            "mark": "line",
            "encoding": {
                "x": {"field": "x", "type": "quantitative", "title": x},
                "y": {"field": "y", "type": "quantitative", "title": y, "scale": {"zero": False}},
                "color": {"field": "name", "type": "nominal", "title": None, "sort": None},
                "strokeDash": {"field": "line", "type": "nominal", "title": None, "sort": None},
            },
        }

    return {
        "vconcat": [
            panel("Loss, averaged over seeds", _loss_rows(comparison), "batches", "MAE / a naive forecast's"),
            panel(
                "The last forecast of the held-out period",
                _forecast_rows(comparison),
                "hours ahead",
                comparison.site.unit,
            ),
        ],
        "resolve": {"scale": {"strokeDash": "independent"}},
    }


def _loss_rows(comparison: Comparison) -> list[dict[str, Any]]:
    rows = []
    for name in CLASSIC.values():
        runs = comparison.contenders[name].runs
        steps = list(runs[0].validation_loss)
        for before, step in zip([0, *steps], steps, strict=False):
            losses = {
                "validation": fmean(run.validation_loss[step] for run in runs),
                "training": fmean(fmean(run.training_loss[before:step]) for run in runs),
            }
            rows += [{"name": name, "line": line, "x": step, "y": loss} for line, loss in losses.items()]
    return rows


def _forecast_rows(comparison: Comparison) -> list[dict[str, Any]]:
    site = comparison.site
    origin = choose_origins(site, HOURS_PER_DAY, comparison.held_out_from)[-1:]
    history_hours = max(each.forecasters[0].history_hours for each in comparison.contenders.values())
    known, actual = next(replay(site, site.load, origin, history_hours, HOURS_PER_DAY))
    for values in known.covariates.values():
        values[:, -HOURS_PER_DAY:] = np.nan  # as in the backtest
    shown = (*CLASSIC.values(), "bundled gru", PERSISTENCE)
    lines = {"actual": actual[0]} | {
        name: comparison.contenders[name].forecasters[0].predict(known, HOURS_PER_DAY).median[0]
        for name in shown
    }
    return [
        {"name": name, "line": "measured" if name == "actual" else "forecast", "x": hour, "y": float(value)}
        for name, values in lines.items()
        for hour, value in enumerate(values, 1)
        if np.isfinite(value)
    ]
