"""What a user does on the page."""

import csv
import os
import subprocess

from playwright.sync_api import expect


def settled(page):
    """Waits for the answer to the latest change."""
    expect(page.locator("#results:not(.busy) #answer")).to_be_visible()
    return page


def stopped(page):
    """The refusal or question that the latest change led to."""
    return page.locator("#results:not(.busy) #stopped:visible")


def upload(page, *paths):
    page.locator("#files").set_input_files(paths)
    return page


def drop(page, *paths):
    """Drags files or folders in from outside the browser."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for stage in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": stage, "x": 20, "y": 200, "data": data})
    return page


def paste(page, text):
    page.get_by_label("Or paste").focus()
    page.keyboard.insert_text(text)
    press(page, "Forecast these")
    return page


def control(page, label):
    """The control with this label, with its section opened."""
    found = page.get_by_label(label, exact=True)
    found.evaluate("it => it.closest('details')?.setAttribute('open', '')")
    return found


def enter(page, label, text):
    control(page, label).fill(text)
    page.keyboard.press("Enter")
    return page


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()
    return page


def cards(page):
    return settled(page).locator("#days label").all_text_contents()


def downloaded(page, button="Download CSV"):
    with page.expect_download() as download:
        press(page, button)
    return download.value


def downloaded_rows(page):
    return list(csv.DictReader(downloaded(page).path().read_text().splitlines()))


def run_command(page, folder, shell="sh", **environment):
    command = page.locator("#command").text_content()
    environment = os.environ | {"no_proxy": "*"} | environment
    return subprocess.run([shell, "-c", command], cwd=folder, env=environment, capture_output=True).stdout
