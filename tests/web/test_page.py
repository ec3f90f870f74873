"""What the page shows."""

import re
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from stand_in import running

from .steps import cards, control, downloaded, drop, enter, press, run_command, settled, stopped, upload

MARKUP = "<img src=x onerror=alert(1)>"
QUARTERS = "\n".join(f"{{time:%Y-%m-%d %H}}:{minute:02},{{value}}" for minute in range(0, 60, 15))
PHONE = {"width": 340, "height": 640}


def test_the_example_by_keyboard_in_a_frame_behind_a_path_prefix(visit, gateway):
    outer = visit("health", root=gateway)
    outer.set_content(f'<iframe src="{gateway}/" width="1200" height="700"></iframe>')
    page, keys = outer.frame_locator("iframe"), outer.keyboard
    expect(page.locator("#model option").first).to_be_attached()
    for _ in range(4):
        keys.press("Tab")
    expect(page.get_by_role("button", name="Try an example")).to_be_focused()
    keys.press("Enter")
    expect(settled(page).get_by_text("Made up, not measured")).to_be_visible()
    expect(page.locator("#period")).to_contain_text("Tomorrow, ")
    expect(page.locator("#outdated")).to_be_hidden()
    expect(page.get_by_role("button", name="Try again").first).to_be_visible()

    for key in ("Tab", "Tab", "Tab", "ArrowRight"):
        keys.press(key)
    expect(page.locator("#period")).not_to_contain_text("Tomorrow")
    for key in ("Tab", "ArrowRight"):
        keys.press(key)
    expect(page.locator("#readout")).to_contain_text(re.compile("00:00Expected.*Likely range"))
    keys.press("ArrowLeft")
    expect(page.locator("#readout")).to_contain_text("23:00")


def test_each_day_has_the_services_total_peak_and_chance_in_quarter_hours(visit, server, export):
    file = export(row=QUARTERS)
    query = {"timezone": "Asia/Tokyo", "hours": 168, "step_minutes": 15, "limit_kw": 4.5}
    answer = server.post("/forecast/file", params=query, content=file.read_bytes()).json()
    page = enter(settled(drop(visit(), file)), "Power limit in kW", "4,5 kW")

    evening, day, *_ = answer["days"]
    low, high = day["total_quantiles"].values()
    chance = f"{day['chance_over_limit']:.0%}"
    assert cards(page)[0].startswith(f"Sun from 23:00 {evening['total']:.1f} kWh")
    assert cards(page)[1] == (
        f"Mon 2 Mar {day['total']:.1f} kWh {low:.1f} to {high:.1f} "
        f"Peak {day['peak_kw']:.1f} kW Risk {chance} "
    )
    assert cards(page)[7].startswith("Sun until 23:00")
    assert cards(page)[8:] == [f"Week 7 days {answer['total']:.0f} kWh "]
    expect(page.locator("#headline")).to_contain_text(
        f"quarter hour, probably near {day['peak_time'][11:16]}"
    )
    expect(page.locator("#headline")).to_contain_text(f"Chance of passing 4.5 kW{chance}")
    expect(page.locator("#outdated")).to_contain_text(re.compile(r"ended \d+ \w+ ago, on 1 Mar 2026"))

    chart = page.locator("#chart")
    chart.hover(position={"x": chart.bounding_box()["width"] - 2, "y": 150})
    expect(page.locator("#readout strong")).to_have_text("Mon 2 Mar, 23:45")
    expect(page.locator("#readout dd").first).to_have_text(f"{4 * answer['mean'][99]:.2f} kW")


def test_trust_and_unusual_days_are_in_plain_words_and_the_models_in_the_details(visit, server, export):
    file = export(hours=28 * 24, changes=dict.fromkeys(range(-71, -64), 2.5))
    query = {"timezone": "Asia/Tokyo", "model": "lstm"}
    lstm = server.post("/backtest/file", params=query, content=file.read_bytes()).json()["scores"][0]
    page = upload(visit(past=True), file)
    expect(page.locator("#trust")).to_contain_text("a day's total was typically within")
    expect(page.locator("#findings li")).to_contain_text([re.compile(r"Fri 27 Feb.* kWh more than usual")])
    assert not re.search("MAE|median|baseline|gru|lstm", page.locator("main").inner_text(), re.IGNORECASE)

    control(page, "Model").select_option("lstm")
    error = f"{lstm['day_total']['relative_mae']:.0%}"
    expect(settled(page).locator("#trust[aria-busy=false]")).to_contain_text(f"typically within {error};")
    expect(page.locator("#scores tbody tr")).to_have_count(5)
    expect(page.locator("#scores tr", has_text="lstm").locator("td").nth(1)).to_have_text(error)


def test_ten_days_that_end_at_midnight_are_ten_dates_and_too_few_for_trust(visit, export):
    page = settled(upload(visit(past=True), export(hours=240, end=datetime(2026, 3, 1, tzinfo=UTC))))
    expect(page.locator("#understood")).to_contain_text("19 Feb 2026 to 28 Feb 2026")
    expect(page.locator("#trust")).to_contain_text("a few more weeks")


def test_readings_that_end_in_the_future_say_so(visit, export):
    page = settled(upload(visit(), export(end=datetime.now(UTC).replace(minute=0) + timedelta(days=30))))
    expect(page.locator("#outdated")).to_contain_text("These readings end in the future")


def test_notes_call_things_what_the_page_calls_them(visit, export):
    file = export(
        "time,kwh,export kwh",
        "{time:%m/%d/%Y %H:%M},{value},{other}",
        end=datetime(2026, 3, 11, tzinfo=UTC),
    )
    page = settled(upload(visit(), file))
    control(page, "Steps").select_option("30")
    notes = settled(page).locator("#notes")
    expect(notes).to_contain_text(
        "with the month first, as the days then follow each other; if not, set “Date"
    )
    assert not re.search("`|--|mdy|quantile|offset", notes.inner_text())


def test_days_away_lower_those_days_and_can_be_taken_back(visit, server, export):
    file = export(hours=500, changes=dict.fromkeys(range(-239, -167), 0.1))
    page = upload(visit(), file)
    usual = cards(page)
    for first, last in [("2026-02-20", "2026-02-22"), ("2026-03-04", "")]:
        page.get_by_label("From", exact=True).fill(first)
        page.get_by_label("Until", exact=True).fill(last)
        press(page, "Add these days")
    assert [at for at, card in enumerate(cards(page)) if "Away" in card] == [3]
    away, at_home = (float(re.search(r"([\d.]+) kWh", each[3])[1]) for each in (cards(page), usual))
    assert away < at_home
    assert cards(press(press(page, "Remove 4 Mar 2026"), "Remove 20 Feb 2026 to 22 Feb 2026")) == usual


def test_pasted_numbers_have_no_unit_and_no_dates(visit, home):
    page = visit(past=True)
    page.get_by_label("Or paste").fill("\n".join(map(str, home.energy_kwh[:168])))
    for keys in ("ControlOrMeta+A", "ControlOrMeta+X", "Tab", "ControlOrMeta+V"):
        page.keyboard.press(keys)  # outside the box, a paste needs no button
    expect(settled(page).locator("#period")).to_have_text("Day 1 after the last reading")
    expect(page.locator("#headline")).not_to_contain_text("kW")
    expect(page.locator("#trust")).to_contain_text("a few more weeks")
    expect(page.get_by_label("Place, for the weather")).to_be_disabled()
    expect(press(page, "They are in Wh").locator("#headline dd").first).to_have_text(
        re.compile(r"^0\.0.* kWh")
    )

    page.get_by_text("From a terminal").click()
    expect(press(page, "Copy command").locator("#copy")).to_have_text("Copied")
    assert downloaded(page, "Save readings.txt").path().read_text().count("\n") == 167
    press(page, "Use other readings").get_by_label("Or paste").press("ControlOrMeta+V")
    expect(page.get_by_label("Or paste")).to_have_value(re.compile("^curl --data-binary '@readings.txt'"))


def test_the_browsers_zone_is_used_only_where_the_file_gives_none(visit, export):
    page = visit()
    for suffix, zone in [
        ("", "Asia/Tokyo (browser)"),
        ("Z", "Asia/Tokyo (browser)"),
        ("+09:00", "Asia/Tokyo (browser)"),
        ("-05:00", "UTC-05:00 (from the file)"),
    ]:
        settled(upload(page, export(row="{time:%Y-%m-%dT%H:%M}" + suffix + ",{value}")))
        expect(page.get_by_label("Time zone")).to_have_attribute("placeholder", zone)


def test_an_ambiguous_file_becomes_questions_with_their_answers(visit, export):
    halves = "{time:%Y-%m-%d %H}:00\t1,{time:%H}5\t2,{time:%H}0\n{time:%Y-%m-%d %H}:30\t1,{time:%H}5\t3,000"
    page = upload(visit(), export("time\tshed\tbarn", halves))
    for question, answer in [("Which column", "Add them up"), ("Which mark", "Comma"), ("What unit", "kW")]:
        expect(stopped(page)).to_contain_text(re.compile(f"{question}.*“meter.csv”", re.DOTALL))
        press(page, answer)
    expect(settled(page).locator("#command")).to_contain_text("column=shed+%2B+barn&unit=kW&decimal=comma")
    expect(page.locator("#caption")).to_contain_text("each half hour")
    expect(page.locator("[aria-invalid]")).to_have_count(0)
    expect(settled(upload(page, export())).get_by_label("Unit", exact=True)).to_be_hidden()


@pytest.mark.parametrize(("shell", "label"), [("sh", "macOS or Linux"), ("pwsh", "PowerShell")])
def test_text_from_a_file_stays_text_in_the_page_and_the_shell(visit, export, tmp_path, shell, label):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not on PATH.")
    meter = f"{MARKUP}'$(touch broken)"
    rows = "\n".join(f"{{time:%Y-%m-%d %H:%M}},{each},{{value}}" for each in (meter, "B"))
    name = f'{MARKUP} it\'s’; "$(touch broken)",.csv'
    page = settled(press(upload(visit(), export(f"time,meter id,kwh {MARKUP}", rows, name)), meter))
    expect(page.locator("#source-name")).to_have_text(name)
    expect(page.locator("main img")).to_have_count(0)
    control(page, "Terminal").select_option(label)
    page.get_by_role("radio", name="Week").check()
    wanted = downloaded(page).path().read_text().splitlines()
    assert run_command(page, tmp_path, shell).decode().splitlines() == wanted

    control(page, "Weather file").set_input_files(export("time,temperature", name="-"))
    wanted = downloaded(page).path().read_text().splitlines()
    assert "temperature=@" in page.locator("#command").text_content()
    assert run_command(page, tmp_path, shell).decode().splitlines() == wanted
    assert not (tmp_path / "broken").exists()


def test_the_example_is_in_view_on_a_phone_and_readable_in_the_dark(visit):
    page = settled(press(visit(viewport=PHONE, color_scheme="dark", has_touch=True), "Try an example"))
    expect(page.locator("#headline")).to_be_in_viewport(ratio=1)
    title, button = (page.locator(it).bounding_box() for it in ("#source-name", "#start-again"))
    assert button["y"] < title["y"] + title["height"]
    page.locator("#chart").tap(position={"x": 250, "y": 100})
    expect(page.locator("#readout")).to_contain_text("Expected")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    def lightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert lightness("#forecast", "backgroundColor") < 50 < 150 < lightness("#drawing text", "fill")


def test_with_a_key_and_the_browsers_location_only_a_rounded_place_is_sent(
    visit, start_server, export, tmp_path
):
    file = export(end=datetime.now(UTC).replace(minute=0))
    here = {"geolocation": {"latitude": 52.09123, "longitude": 5.12456}, "permissions": ["geolocation"]}
    settings = {"WATTCAST_API_KEY": "sésame", "XDG_CACHE_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    with running() as meteo, start_server(WATTCAST_WEATHER_URL=meteo.url, **settings) as locked:
        page = visit(root=locked.base_url, **here)
        expect(page.get_by_label("Key", exact=True)).to_be_focused()
        expect(page.locator("#start")).to_be_hidden()
        expect(enter(page, "Key", "wrong").get_by_text("That key was not accepted")).to_be_visible()
        enter(page, "Key", "sésame").reload()
        expect(settled(upload(page, file)).locator("#notes")).not_to_contain_text("Open-Meteo")

        with page.expect_request("**/forecast/file?*location=52.09%2C5.12&*"):
            press(page, "Use my location")
        expect(settled(page).locator("#notes")).to_contain_text("Open-Meteo")
        assert "sésame" not in page.locator("#command").text_content()
        assert run_command(page, tmp_path, WATTCAST_API_KEY="sésame").startswith(b"time,forecast")
        if shutil.which("pwsh"):
            control(page, "Terminal").select_option("PowerShell")
            assert run_command(page, tmp_path, "pwsh", WATTCAST_API_KEY="sésame").startswith(b"time,forecast")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_through_home_assistant_the_page_needs_no_key_and_beside_it_it_does(visit, ingress, export):
    through, beside = ingress
    page = settled(upload(visit(root=through, locale="en-GB"), export()))
    assert downloaded(page).path().read_text().count("\n") == 25
    expect(page.get_by_text("From a terminal")).to_be_hidden()
    expect(visit(root=beside).get_by_label("Key", exact=True)).to_be_focused()


def test_docs_send_each_routes_example_behind_a_path_prefix(visit, gateway):
    page = visit("docs", root=gateway, past=True)
    expect(page.locator(".opblock-post").first).to_be_visible()
    for route in page.locator(".opblock-post").all():
        route.locator(".opblock-summary-control").click()
        formats = route.locator("[data-param-name=format] select")
        execute = route.get_by_role("button", name="Execute")
        expect(execute).to_be_visible()
        if formats.count():
            formats.select_option(formats.locator("option").last.text_content())
        with page.expect_response(lambda it: it.request.method == "POST") as sent:
            execute.click()
        assert sent.value.status == 200, sent.value.text()
        route.locator(".opblock-summary-control").click()
