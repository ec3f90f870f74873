import pytest

from wattcast_training.comparison.advice import simplest_unbeaten
from wattcast_training.comparison.run import Contender


def test_the_example_gets_a_table_advice_and_a_plot(wattcast_train, home_csv, tmp_path):
    result = wattcast_train(
        "compare", home_csv, "--steps", 5, "--seeds", 2, "--size", 8, "--plot", tmp_path / "c.svg"
    )
    rows = {line[:16].strip(): line[16:].split() for line in result.stdout.splitlines()[3:12]}
    assert list(rows) == [
        *("yesterday", "last week", "seven-day mean", "ridge regression"),
        *("classic RNN", "classic GRU", "bundled gru", "classic LSTM", "bundled lstm"),
    ]
    assert float(rows["ridge regression"][0]) < float(rows["yesterday"][0]) < float(rows["classic GRU"][0])
    assert float(rows["classic GRU"][1]) > 0
    assert "Recommended: " in result.stdout and "Recommended: classic" not in result.stdout
    assert "hours ahead" in (tmp_path / "c.svg").read_text()


@pytest.mark.parametrize(
    ("maes", "expected"),
    [((1.04, 1.0, 1.0), "baseline"), ((1.2, 1.04, 1.0), "GRU"), ((1.2, 1.1, 1.0), "LSTM")],
)
def test_the_simplest_within_the_spread_is_recommended(maes, expected):
    contenders = [
        Contender(name, [], maes=[mae]) for name, mae in zip(("baseline", "GRU", "LSTM"), maes, strict=True)
    ]
    assert simplest_unbeaten(contenders, spread=0.05).name == expected
