"""A fleet's CSV as people save it gives what the plain file gives."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.meters.formats import text

FORMS = {
    "title": lambda csv: f"Readings, February\n\n{csv}".encode(),
    "sep line": lambda csv: f"sep=;\n{csv.replace(',', ';')}".encode(),
    "total row": lambda csv: f"{csv}Total,,798\n".encode(),
    "footer with commas": lambda csv: f"{csv}\nExported by us, with care, for you, today\n".encode(),
    "two files joined": lambda csv: (csv + csv).encode(),
    "carriage returns": lambda csv: csv.replace("\n", "\r").encode(),
    "windows": lambda csv: csv.replace("\n", "\r\n").encode("cp1252"),
    "utf-16 with tabs": lambda csv: csv.replace(",", "\t").encode("utf-16"),
    "empty first column": lambda csv: "".join(f",{line}\n" for line in csv.splitlines()).encode(),
}


@pytest.fixture(scope="module")
def three(rows_of):
    return pl.concat(rows_of(meter, 170) for meter in ("007", "Müller", "Möller"))


@pytest.fixture(scope="module")
def expected(three, table_of, tmp_path_factory):
    three.write_parquet(path := tmp_path_factory.mktemp("plain") / "fleet.parquet")
    return table_of("forecast", path, "--total")[0]


@pytest.mark.parametrize("form", FORMS)
def test_the_total_is_the_same(three, expected, table_of, tmp_path, monkeypatch, form):
    monkeypatch.setattr(text, "BLOCK_SIZE", 8192)
    (path := tmp_path / "fleet.csv").write_bytes(FORMS[form](three.write_csv()))
    assert_frame_equal(table_of("forecast", path, "--total")[0], expected)


def test_a_title_gives_the_unit(three, expected, table_of, tmp_path):
    rows = three.select("meter", "time", use=(1000 * pl.col("kwh")).round().cast(pl.Int64))
    (path := tmp_path / "fleet.csv").write_text(f"Unit,Wh\n\n{rows.write_csv()}")
    assert_frame_equal(table_of("forecast", path, "--total")[0], expected, rel_tol=1e-4)


def test_rows_that_total_each_hour_are_not_added_again(three, expected, saved, table_of):
    sums = three.group_by("time").agg(pl.sum("kwh")).select(pl.lit("Total").alias("meter"), "time", "kwh")
    assert_frame_equal(table_of("forecast", saved(pl.concat([three, sums])), "--total")[0], expected)


def test_an_id_that_looks_like_a_formula_comes_back_whole(wattcast, rows_of, saved):
    ids = ["=A1", '=T("x")', "A1"]
    path = saved(pl.concat(rows_of(meter, 170) for meter in ids), "fleet.csv")
    records = json.loads(wattcast("forecast", path, "--format", "json", "--hours", 1).stdout)
    assert [record["meter"] for record in records] == ids
    written = pl.read_csv(wattcast("forecast", path, "--format", "csv", "--hours", 1).stdout_bytes)
    assert written["meter"].to_list() == ["'=A1", '\'=T("x")', "A1"]


def test_an_appended_file_with_its_columns_in_another_order_is_refused(three, wattcast, tmp_path):
    rows = three.with_columns(temperature=pl.col("kwh") + 5)
    early, late = rows.head(400), rows.slice(400)
    (path := tmp_path / "fleet.csv").write_text(
        early.write_csv() + late.select("meter", "time", "temperature", "kwh").write_csv()
    )
    assert "columns in another order" in wattcast("forecast", path, "--total").stderr
