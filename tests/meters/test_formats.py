import io
import json
from datetime import UTC, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
import xlwt

from wattcast.meters import limits

from .files import (
    HOUR,
    HOURS,
    MIDNIGHT,
    NAN,
    QUARTER,
    QUARTERS,
    assert_hours,
    missing,
    noted,
    plain,
    read,
    read_steps,
    refusal,
    times,
    usage,
    workbook,
)

TIMES = times(48)
PAIRS = [(moment.isoformat(), float(value)) for moment, value in zip(TIMES, HOURS, strict=True)]
RECORDS = [{"time": stamp, "kwh": value} for stamp, value in PAIRS]
ROWS = [["Time", "kWh"], *zip(TIMES, HOURS, strict=True)]


def statistics(**columns):
    return [
        {"start": start.astimezone(UTC).isoformat(), "end": (start + HOUR).astimezone(UTC).isoformat()}
        | {name: values[at] for name, values in columns.items()}
        for at, start in enumerate(TIMES)
    ]


DOCUMENTS = {
    "records": RECORDS,
    "wrapped": {"count": 48, "next": None, "links": ["a", "b"], "results": RECORDS},
    "pairs": {"data": PAIRS},
    "times as keys": dict(PAIRS),
    "columns": {"hourly": {"time": [stamp for stamp, _ in PAIRS], "load": list(HOURS)}},
    "columns by row number": {
        name: {str(at): it[name] for at, it in enumerate(RECORDS)} for name in RECORDS[0]
    },
    "rows under names": {"columns": ["time", "kwh"], "data": PAIRS},
    "nested values": [
        {"interval": {"start": stamp}, "usage": {"value": v, "unit": "kWh"}} for stamp, v in PAIRS
    ],
    "a list for each day": {
        "days": [{"total": 9, "hours": RECORDS[:24]}, {"total": 8, "hours": RECORDS[24:]}]
    },
    "import beside export": {"export": [{**it, "kwh": 1} for it in RECORDS], "import": RECORDS},
    "statistics": {
        "statistics": {"sensor.grid": statistics(change=HOURS, sum=HOURS.cumsum(), state=HOURS.cumsum())}
    },
    "statistics of two tariffs": {
        "statistics": {
            "sensor.meter_import_t1": statistics(change=HOURS - 0.1),
            "sensor.meter_import_t2": statistics(change=[0.1] * 48),
            "sensor.meter_export_t1": statistics(change=[5] * 48),
        }
    },
}


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json_is_read_wherever_the_readings_are(document):
    assert_hours(read(json.dumps(document)))


def test_json_lines():
    assert_hours(read("\n".join(map(json.dumps, RECORDS))))


def test_statistics_sum_is_the_counter_at_the_hours_end():
    document = {"statistics": {"sensor.grid": statistics(sum=HOURS.cumsum())}}
    assert_hours(read(json.dumps(document)), HOURS[1:], MIDNIGHT + HOUR)


def test_change_after_a_gap_is_not_booked_to_one_hour():
    rows = statistics(change=HOURS)
    rows[13]["change"] = HOURS[10:14].sum()
    hours = read(json.dumps({"statistics": {"sensor.grid": rows[:10] + rows[13:]}}))
    assert_hours(hours, missing(HOURS, 10, 11, 12, 13))
    assert hours.unit is None


@pytest.mark.parametrize(
    "text",
    ["0.5\n\n1.25\n", "load\n0,5\nunknown\n1,25", "[0.5, null, 1.25]", "0.5, , 1.25", 'x\n0.5\n""\n1.25'],
)
def test_bare_column_is_consecutive_hours(text):
    hours = read(text)
    np.testing.assert_array_equal(hours.load, [0.5, NAN, 1.25])
    assert (hours.start, hours.unit) == (None, None)


def test_parquet_keeps_its_zone():
    content = io.BytesIO()
    pl.DataFrame({"time": TIMES, "kwh": HOURS, "tags": [[1]] * 48}).write_parquet(content)
    hours = read(content.getvalue(), timezone=None)
    assert_hours(hours)
    assert str(hours.zone) == "Europe/Berlin"


def test_workbook_finds_the_sheet_with_the_readings():
    assert_hours(read(workbook(Notes=[["Made by"], ["Total", 12]], Data=[["Report"], [], *ROWS])))


def test_workbook_with_date_and_time_cells():
    rows = [[it.date(), time(it.hour), value] for it, value in ROWS[1:]]
    assert_hours(read(workbook(Data=[["Date", "Time", "kWh"], *rows])))


def test_workbook_sheets_follow_each_other():
    assert_hours(read(workbook(Monday=ROWS[:25], Tuesday=ROWS[:1] + ROWS[25:])))


def test_workbook_sheets_tell_import_from_export():
    assert_hours(read(workbook(Export=[ROWS[0], *([it, 9] for it in TIMES)], Import=ROWS)))


def test_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    assert "unpacks" in refusal(workbook(Data=ROWS)).message


def test_workbook_with_a_cell_in_the_far_corner_is_refused():
    rows = [*ROWS, *[[]] * 200_000, [None] * 1500 + ["x"]]
    assert "stray" in refusal(workbook(Data=rows)).message


def old_workbook(cells):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    for (row, column), cell in cells.items():
        sheet.write(row, column, cell)
    book.save(content)
    return content.getvalue()


def test_old_workbook_with_texts_that_span_records():
    load, cells = usage(900), {(0, 0): "time", (0, 1): "kWh", (0, 2): "remark"}
    for row, (start, value) in enumerate(zip(times(len(load)), load, strict=True), 1):
        cells |= {(row, 0): start.isoformat(), (row, 1): value, (row, 2): "€ " + "ok" * (row % 40)}
    assert_hours(read(old_workbook(cells)), load)


def test_old_workbook_that_would_fill_memory_is_refused_unopened():
    assert "stray" in refusal(old_workbook({(0, 0): "time", (65_535, 255): "x"})).message
    text = "x" * 32_000
    assert "of memory" in refusal(old_workbook({(row, 0): text for row in range(14_000)})).message


def nem12_channel(suffix, *records, meter="NMI0000001", unit="Wh"):
    return "\n".join([f"200,{meter},E1B1,1,{suffix},N1,01,{unit},30,", *records])


def nem12_day(value, quality="A"):
    return f"300,20240115,{f'{value},' * 48}{quality},,,20240116010000,"


def test_nem12_adds_import_channels_and_heeds_quality():
    channels = [
        nem12_channel("B1", nem12_day(900)),
        nem12_channel("E1", nem12_day(1), nem12_day(200, "V"), "400,1,4,A", "400,5,5,N", "400,6,48,S14"),
        nem12_channel("E2", nem12_day(50)),
        nem12_channel("Q1", nem12_day(70), unit="VArh"),
    ]
    hours = read("\n".join(["100,NEM12,202401160100,A,B", *channels, "900"]), timezone="Australia/Sydney")
    np.testing.assert_allclose(hours.load, missing([0.5] * 24, 2))
    assert hours.start.isoformat() == "2024-01-15T01:00:00+11:00"  # market time has no summer time
    assert noted(hours, "estimated")


def test_nem12_with_two_meters_asks_which():
    text = "\n".join(nem12_channel("E1", nem12_day(500), meter=meter) for meter in ("NMI1", "NMI2"))
    assert refusal(text).choices == ("NMI1", "NMI2")
    assert read(text, meter="NMI2").load[0] == 1


def test_nem12_day_of_the_wrong_length_is_refused():
    assert "NEM12" in refusal(nem12_channel("E1", nem12_day("1,1"))).message


def green_button(*channels):
    zone = "<e:dstOffset>3600</e:dstOffset><e:tzOffset>-18000</e:tzOffset>"
    entries = [f"<entry><content><e:LocalTimeParameters>{zone}</e:LocalTimeParameters></content></entry>"]
    for at, (flow, uom, values) in enumerate(channels):
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration><e:start>{start.timestamp():.0f}"
            f"</e:start></e:timePeriod><e:value>{value * 10_000:.0f}</e:value></e:IntervalReading>"
            for start, value in zip(TIMES, values, strict=True)
        )
        entries += [
            f'<entry><link rel="self" href="/Type/{at}"/><content><e:ReadingType><e:uom>{uom}</e:uom>'
            f"<e:flowDirection>{flow}</e:flowDirection><e:powerOfTenMultiplier>-1</e:powerOfTenMultiplier>"
            "</e:ReadingType></content></entry>",
            f'<entry><link rel="self" href="/Reading/{at}"/><link rel="related" href="/Type/{at}"/>'
            "<content><e:MeterReading/></content></entry>",
            f'<entry><link rel="self" href="/Reading/{at}/Block/1"/>'
            f"<content><e:IntervalBlock>{readings}</e:IntervalBlock></content></entry>",
        ]
    return (
        f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(entries)}</feed>'
    )


def test_green_button_reads_import_beside_export_and_gas():
    hours = read(green_button((19, 72, HOURS * 2), (1, 169, HOURS * 3), (1, 72, HOURS)), timezone=None)
    assert_hours(hours)
    assert hours.start.utcoffset() == timedelta(hours=-5)


def test_green_button_net_stays_signed():
    assert_hours(read(green_button((4, 72, HOURS - 2))), HOURS - 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,kwh\n", "no readings"),
        (b"%PDF-1.7 binary", "not text"),
        ("<html><body>Please log in</body></html>", "no Green Button readings"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        ('{"a": [1, 2', "not valid"),
        ("[" * 200 + "]" * 200, "nested"),
        (b"PAR1 cut short", "damaged"),
        (workbook(Data=ROWS)[:900], "damaged"),
        (plain().replace("\n", '\n"', 1), "quotation mark"),
        ("time,kwh\n2024-01-01 00:00,1\n3024-01-01 00:00,1", f"{limits.MAX_YEARS} years"),
        ("1," * limits.MAX_COLUMNS + "1\n2", "limits"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_unreadable_file_is_refused_with_its_name_and_the_cause(content, cause):
    error = refusal(content)
    assert error.field == "file"
    assert error.message.startswith("export: ")
    assert cause in error.message


def test_green_button_block_can_name_its_own_unit():
    readings = "".join(
        f"<IntervalReading><timePeriod><start>{moment.timestamp():.0f}</start></timePeriod>"
        f"<value>{value}</value></IntervalReading>"
        for moment, value in zip(TIMES, HOURS, strict=True)
    )
    unit = "<interval><unitOfMeasure>kWH</unitOfMeasure></interval>"
    assert_hours(read(f"<entry><IntervalBlock>{unit}{readings}</IntervalBlock></entry>"))


def test_json_pairs_beside_their_series_labels():
    pairs = [[moment.timestamp(), str(value)] for moment, value in zip(TIMES, HOURS, strict=True)]
    assert_hours(read(json.dumps({"result": [{"metric": {"job": "home"}, "values": pairs}]})))


def registers(feed, channel):
    return feed.replace(
        f'/Type/{channel}"/><content><e:ReadingType>',
        f'/Type/{channel}"/><content><e:ReadingType><e:accumulationBehaviour>1</e:accumulationBehaviour>',
    )


def test_green_button_registers_are_not_added_to_the_use():
    hours = read(registers(green_button((1, 72, HOURS), (1, 72, 900 + HOURS.cumsum())), 1))
    assert_hours(hours)
    assert noted(hours, "Left out 48 readings of a running register")


def test_green_button_registers_alone_are_a_counter():
    feed = registers(green_button((1, 72, 900 + HOURS.cumsum())), 0)
    assert_hours(read(feed), HOURS[1:], TIMES[1])
    assert_hours(read(feed.replace("<e:duration>3600", "<e:duration>0")), HOURS[1:], TIMES[0])


@pytest.mark.parametrize(
    ("offset", "start", "end", "january", "july"),
    [
        (10, "A40E2000", "440E3000", 11, 10),
        (-4, "940E0000", "440E0000", -3, -4),
        (-5, "360E2000", "B40E2000", -5, -4),
        (10, "FFFFFFFF", "FFFFFFFF", 10, 10),
    ],
)
def test_green_button_summer_time_follows_its_rules(offset, start, end, january, july):
    rules = f"{offset * 3600}</e:tzOffset><e:dstStartRule>{start}</e:dstStartRule>"
    rules += f"<e:dstEndRule>{end}</e:dstEndRule>"
    zone = read(green_button((1, 72, HOURS)).replace("-18000</e:tzOffset>", rules), timezone=None).zone
    offsets = [zone.utcoffset(datetime(2024, month, 15)) for month in (1, 7)]
    assert offsets == [timedelta(hours=january), timedelta(hours=july)]


def test_green_button_with_fractions_and_no_unit_is_not_taken_for_wh():
    readings = "".join(
        f"<IntervalReading><timePeriod><start>{TIMES[0].timestamp() + 900 * at:.0f}</start></timePeriod>"
        "<value>0.25</value></IntervalReading>"
        for at in range(8)
    )
    feed = f"<entry><IntervalBlock>{readings}</IntervalBlock></entry>"
    assert refusal(feed).field == "unit"
    assert_hours(read(feed, unit="kWh"), [1, 1])


@pytest.mark.parametrize(
    ("channels", "load"),
    [
        ({"E1": 200, "F1": 201, "D1": 202, "B1": 900, "C1": 901, "A1": 902}, 0.4),
        ({"D1": 200, "F1": 201, "A1": 900}, 0.4),
        ({"F1": 200, "C1": 900, "T1": 300}, 0.4),
        ({"E1": 200, "F1": 201, "D2": 50}, 0.5),
        ({"N1": -200, "X1": 30}, -0.4),
    ],
    ids=str,
)
def test_nem12_counts_each_element_once(channels, load):
    text = "\n".join(nem12_channel(suffix, nem12_day(value)) for suffix, value in channels.items())
    np.testing.assert_allclose(read(text).load, [load] * 24)


def test_nem12_check_meter_stands_in_for_a_day_that_the_master_lacks():
    days = nem12_day(201), nem12_day(300).replace("20240115", "20240116")
    text = "\n".join([nem12_channel("E1", nem12_day(200)), nem12_channel("F1", *days)])
    np.testing.assert_allclose(read(text).load, [0.4] * 24 + [0.6] * 24)


def test_nem12_adds_an_element_that_has_a_letter():
    channels = [nem12_channel("E1", nem12_day(200)), nem12_channel("EA", nem12_day(200))]
    np.testing.assert_allclose(read("\n".join(["100,NEM12", *channels, "900"])).load, [0.8] * 24)


def test_green_button_quarters_count_before_the_hours_that_repeat_them():
    quarters = "".join(
        f"<e:IntervalReading><e:timePeriod><e:duration>900</e:duration><e:start>{start.timestamp():.0f}"
        f"</e:start></e:timePeriod><e:value>{value * 10_000:.0f}</e:value></e:IntervalReading>"
        for start, value in list(zip(times(192, QUARTER), QUARTERS, strict=True))[93:]
    )
    feed = green_button((1, 72, HOURS)).replace("</e:IntervalBlock>", f"{quarters}</e:IntervalBlock>")
    assert_hours(read_steps(feed), [*HOURS[:23].repeat(4) / 4, NAN, *QUARTERS[93:]])
