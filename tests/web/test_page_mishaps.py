"""What the page does with bad files, bad settings, hasty hands and a slow server."""

import os
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from wattcast.forecasting.days_off import find_country

from .steps import cards, control, downloaded_rows, drop, enter, paste, press, settled, stopped, upload

COUNTRY, LIMIT, PLACE = "Country, for public holidays", "Power limit in kW", "Place, for the weather"


def holding(page):
    """Holds back the next forecast, and gives a function that lets it go on."""
    held = []
    page.route("**/forecast/file?*", lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(10)
        with page.expect_event("requestfinished", lambda request: request == held[0].request):
            held[0].continue_()

    return release


def test_a_second_paste_replaces_the_first(visit, export):
    first, second = export().read_text(), export(row="{time:%Y-%m-%d %H:%M},{other}", hours=100).read_text()
    page = visit()
    alone = cards(paste(page, second))
    assert cards(paste(press(page, "Use other readings"), first)) != alone
    assert cards(paste(press(page, "Use other readings"), second)) == alone


def test_the_download_has_the_screens_times_and_says_which_column_makes_the_total(visit, home, tmp_path):
    days = [
        f"300,202602{day + 10},{','.join(map(str, home.energy_kwh[48 * day :][:48]))},A" for day in range(9)
    ]
    nem12 = ["100,NEM12,202602200000,A,B", "200,NMI0000000,E1,E1,E1,N1,M1,kWh,30,", *days, "900"]
    (tmp_path / "nem12.csv").write_text("\n".join(nem12))
    page = settled(upload(visit(), tmp_path / "nem12.csv"))
    page.get_by_role("radio", name="20 Feb").check()
    rows = downloaded_rows(page)
    assert (rows[0]["time"], rows[-1]["time"]) == ("2026-02-20T00:00:00+10:00", "2026-02-20T23:30:00+10:00")

    mean, middle = (f"{sum(float(row[name]) for row in rows):.1f} kWh" for name in ("mean", "forecast"))
    expect(page.locator("#headline dd").first).to_have_text(mean)
    expect(page.locator("#columns-meant")).to_contain_text(
        re.compile(f"“mean”.* {mean}.*“forecast”.* {middle}")
    )
    page.locator("#chart").press("ArrowRight")
    drawn = page.locator("#readout dd").last.text_content().removesuffix(" kWh")
    assert float(drawn) == pytest.approx(float(rows[0]["mean"]), rel=0.006)


@pytest.mark.parametrize("offset", ["+10:30", "-03:30"])
def test_a_downloaded_day_is_the_charts_to_its_last_step_and_keeps_the_files_clock(visit, export, offset):
    halves = [f"{{time:%Y-%m-%dT%H}}:00{offset},{{value}}", f"{{time:%Y-%m-%dT%H}}:30{offset},{{other}}"]
    page = visit()
    with page.expect_response("**/forecast/file?*step_minutes=30*") as response:
        upload(page, export(row="\n".join(halves), end=datetime(2026, 1, 20, tzinfo=UTC)))
    charted = response.value.json()
    settled(page).get_by_role("radio", name="21 Jan").check()
    rows = downloaded_rows(page)
    assert [row["time"] for row in rows] == charted["times"][48:96]
    assert rows[0]["time"] == f"2026-01-21T00:00:00{offset}"
    assert [float(row["mean"]) for row in rows] == pytest.approx(charted["mean"][48:96])


def test_overlapping_files_give_one_result_in_either_order(visit, export):
    older, newer = export(name="older.csv", changes={-1: 3, -2: 3}), export(name="newer.csv")
    os.utime(older, (0, 0))
    page = visit()
    alone = cards(drop(page, newer))
    for files in [(older, newer), (newer, older)]:
        drop(press(page, "Use other readings"), *files)
        expect(settled(page).locator("#notes")).to_contain_text("The files disagree")
        assert cards(page) == alone


def test_a_useless_file_is_refused_by_name_in_plain_words(visit, export, tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "meter.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(range(256)))
    (tmp_path / "bill.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "letter.txt").write_text("Dear customer")
    (tmp_path / "downloads").mkdir()
    export(name="short.csv", hours=30)
    (tmp_path / "daily.csv").write_text("\n".join(export().read_text().splitlines()[::24]))
    page = visit()
    for names, words in [
        ("empty.csv", "This file is empty There is nothing in “empty.csv”"),
        ("meter.jpg", "This is not a meter file"),
        ("meter.csv empty.csv", "There is nothing in “empty.csv”."),
        ("bill.pdf", "“bill.pdf” is no table"),
        ("downloads", "Open “downloads”, and drop the meter files"),
        ("short.csv", "With only 30 hours in “short.csv”"),
        ("daily.csv", "a reading for every hour, and “daily.csv” has fewer"),
        ("letter.txt", "none could be read from “letter.txt”"),
    ]:
        drop(page, *(tmp_path / name for name in names.split()))
        expect(stopped(page)).to_contain_text(words)
        assert not re.search(r"`|--|422|\bAPI\b", stopped(page).inner_text())
    expect(press(page, "Choose other readings").get_by_role("button", name="Choose a file")).to_be_focused()


def test_times_of_day_with_no_dates_lead_to_a_question(visit, export):
    page = paste(visit(), export("time\tkwh", "{time:%H:%M}\t{value}").read_text())
    expect(stopped(page)).to_contain_text("On which day was the last reading?")
    assert cards(press(page, "Today"))[0].startswith("Today from 23:00")


def test_a_glitch_leaves_the_chart_readable(visit, export):
    page = visit()
    for glitch in (65_535, 15):  # the second is too small to be set aside
        settled(upload(page, export(changes={-5: glitch})))
        height, drawn = (
            page.locator(it).bounding_box()["height"] for it in ("#drawing .period", "#drawing .range")
        )
        assert drawn > height / 6


def test_the_result_outlasts_a_reload_and_a_visit_to_the_docs_but_not_the_tab(visit, export):
    page = enter(settled(upload(visit(), export())), LIMIT, "1.5")
    control(page, "Weather file").set_input_files(export("time,temperature", name="weather.csv"))
    settled(page).get_by_role("radio", name="4 Mar").check()
    before = cards(page)
    page.reload()
    assert cards(page) == before
    page.get_by_role("link", name="API reference").click()
    page.wait_for_url("**/docs", wait_until="commit")
    page.go_back()
    assert cards(page) == before
    expect(page.locator("#period")).to_contain_text("Wednesday 4 March")
    expect(page.locator("#command")).to_contain_text("temperature=@weather.csv")
    assert page.evaluate("async () => [localStorage.length, await indexedDB.databases()]") == [0, []]

    press(page, "Use other readings")
    assert not any(page.evaluate("Object.values(sessionStorage).map(it => JSON.parse(it))"))


def test_a_question_that_appears_leaves_the_keys_where_they_were(visit, export):
    page = settled(upload(visit(), export(hours=50)))
    release = holding(page)
    upload(page, export("time,load", "{time:%Y-%m-%d %H}:00,{value}\n{time:%Y-%m-%d %H}:30,{other}"))
    control(page, COUNTRY).press_sequentially("Nor")
    release()
    expect(stopped(page)).to_contain_text("What unit")
    page.keyboard.type("way")
    expect(control(page, COUNTRY)).to_have_value("Norway")
    expect(control(page, "Unit")).to_have_value("")


def test_a_click_straight_after_typing_works_and_uses_what_was_typed(visit, export):
    page = settled(upload(visit(), export()))
    control(page, "Time zone").fill("Europe/Oslo")
    assert downloaded_rows(page)[0]["time"].endswith("+01:00")

    control(page, "From").fill("2026-03-04")
    page.evaluate("scrollTo(0, 0)")
    control(page, LIMIT).fill("lots")  # the remark on this will push the button down
    page.get_by_role("button", name="Add these days").hover()
    with page.expect_event("requestfinished", lambda request: "/forecast/file" in request.url):
        page.mouse.down()
    page.wait_for_timeout(300)  # a slow click
    page.mouse.up()
    expect(page.locator("#away")).to_contain_text("4 Mar 2026")


def test_countries_go_by_their_everyday_names_and_every_suggestion_is_one(visit, export):
    page = settled(upload(visit(), export()))
    for name in ("USA", "Turkey", "türkiye"):
        expect(settled(enter(page, COUNTRY, name)).locator("#command")).to_contain_text("country=")
    codes = page.evaluate("""async () => {
        const { countryCode } = await import("./static/places.js");
        return [...countries.options].map(({ value }) => countryCode(value));
    }""")
    assert len(codes) > 240
    assert list(map(find_country, codes)) == codes


def test_a_bad_setting_marks_its_own_control_and_can_be_undone(visit, export):
    file = export("time,kwh,export kwh")
    lines = file.read_text().splitlines()
    file.write_text(
        "\n".join([*lines[:1], *(f"{line}," for line in lines[1:-9]), *(f"{it},1" for it in lines[-9:])])
    )
    page = upload(visit(), file)
    usual = cards(page)
    for label, text, words in [
        (COUNTRY, "Atlantis", "“Atlantis” is not in the list"),
        ("Time zone", "Mars/Olympus", "does not work as a time zone"),
        (LIMIT, "lots", "Type a number"),
        (PLACE, "Utrecht", "Type two numbers"),
        (PLACE, "52.09 5.12", "not set up to fetch the weather"),
        ("Column", "export kwh", "with this setting"),  # which the service refuses as too few readings
    ]:
        field = control(page, label)
        field.select_option(text) if label == "Column" else enter(page, label, text)
        expect(stopped(page)).to_contain_text(f"Check “{label}”")
        expect(field).to_have_accessible_error_message(re.compile(words))
        expect(page.locator("#headline")).to_be_hidden()
        assert cards(press(page, "Undo")) == usual


def test_the_tariffs_of_export_are_one_choice(visit, export):
    header = "time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh"
    page = upload(visit(), export(header, "{time:%Y-%m-%d %H:%M},{other},{value},{value},{other}"))
    imported = cards(page)
    control(page, "Column").select_option("Export T1 kWh + Export T2 kWh")
    assert cards(page) == imported
    expect(page.locator("#notes")).not_to_contain_text("Not read")


def test_a_server_that_hangs_or_is_gone_shows_work_and_then_a_way_on(visit, export):
    page = settled(upload(visit(locale="en-GB"), export()))  # in a tab of its own, as the clock stays
    page.clock.install()
    holding(page)
    with page.expect_request("**/forecast/file?*"):
        enter(page, LIMIT, "2")
    expect(page.get_by_text("Working…")).to_be_in_viewport()
    page.clock.fast_forward("00:35")
    expect(stopped(page)).to_contain_text("taking too long")

    page.route("**/forecast/file?*", lambda route: route.abort(), times=1)
    expect(stopped(press(page, "Try again"))).to_contain_text("cannot be reached")
    expect(settled(press(page, "Try again")).locator("#headline")).to_contain_text("passing 2 kW")


def test_a_slow_answer_does_not_replace_a_newer_one(visit, export):
    page = settled(upload(visit(), export()))
    # The answer has arrived in full, so cancelling its request can no longer stop it.
    page.evaluate("""() => {
        const realFetch = fetch;
        window.fetch = async (url, settings) => {
            const response = await realFetch(url, settings);
            if (!url.includes("limit_kw=5")) return response;
            const answer = await response.json();
            return { ok: true, json: () => new Promise(done => window.release = () => done(answer)) };
        };
    }""")
    enter(page, LIMIT, "5")
    page.evaluate("async () => { while (!window.release) await new Promise(requestAnimationFrame) }")
    expect(enter(page, LIMIT, "7").locator("#headline")).to_contain_text("passing 7 kW")
    page.evaluate("() => { release(); return new Promise(requestAnimationFrame) }")
    assert "passing 7 kW" in page.locator("#headline").text_content()
