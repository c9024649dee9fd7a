"""A participant's way through the study, in the browsers that Playwright cannot drive here."""

import json

import pandas as pd
import pytest
from selenium.common.exceptions import JavascriptException, NoSuchFrameException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import offchart as oc
from tests.browsers import firefox, webkit


@pytest.mark.slow
@pytest.mark.parametrize("browser", [firefox, webkit])
def test_a_participant_listens_blind_moves_device_and_finishes(browser, tunes, tmp_path):
    with browser() as driver, oc.study_serve(tunes, port=0) as server:

        def wait_for(script):
            loaded = f"return document.readyState == 'complete' && ({script})"
            # Either may be raised while one page gives way to the next.
            waiting = WebDriverWait(driver, 60, 0.1, [JavascriptException, NoSuchFrameException])
            waiting.until(lambda _: driver.execute_script(loaded), script)

        def find(selector):
            wait_for(f"!!document.querySelector('{selector}')")
            return driver.find_element(By.CSS_SELECTOR, selector)

        def reach(heading):
            wait_for(f"document.querySelector('h1').textContent == '{heading}'")

        driver.get(server.url)
        find("form button").click()
        find("#query").send_keys("amber", Keys.ENTER)
        assert find("#picked button").text == "Amber Synth"
        find("#favorites > button").click()
        blind = ""
        for position in range(1, 8):
            reach(f"{position} of 7")
            if position == 4:
                find("#pause summary").click()
                link = find("#pause .link input").get_property("value")
                find("[href=forget]").click()
                find("[value=forget]").click()
                reach("Thank you")
                driver.get(link)
                reach("4 of 7")
            blind += driver.page_source
            asked = driver.find_elements(By.ID, "asked")
            if not asked:
                assert find("#next").get_attribute("aria-disabled") == "true"
                find("#play").click()
                wait_for("document.querySelector('#next').ariaDisabled == 'false'")
            find("[value=unknown]").click()
            find(f'[name=rating][value="{asked[0].text if asked else 4}"]').click()
            find("#next").click()
        end = find(".heard").text

    items = json.loads((tunes / "catalog.json").read_text())["items"]
    items = [item for item in items if item["artist"] != "Amber Synth"]
    assert sum(item["artist"] in end for item in items) == 6
    assert [item for item in items if item["artist"] in blind or item["file"] in blind] == []
    oc.study_export(tunes, tmp_path / "answers.csv")
    rows = pd.read_csv(tmp_path / "answers.csv")
    assert list(rows.rating) == [4] * 6
    assert (rows.attentive & ~rows.second_go & (rows.seconds_listened >= 0.6)).all()
