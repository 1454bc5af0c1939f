import shutil
from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from lungseg.cohort.folder import BatchFolder, case_name
from lungseg.cohort.page import write_page
from lungseg.cohort.rows import read_row
from lungseg.cohort.worklist import Worklist
from Testing.batches import quick_batch, set_risk, wait_until, write_scans
from Testing.browser import CHROMIUM, DRIVER, start_browser

pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver")
MARKUP = "</script><img src=x onerror=document.title='run'><b>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = write_scans(tmp_path_factory.mktemp("study"), "a.nii", "b.nii", "c.nii")
    (root / "list.csv").write_text(f"path,subject\na.nii,{MARKUP}\nb.nii,S2\nc.nii,S3\ngone.nii,S4\n")
    quick_batch([root / "list.csv"], root / "out")
    for number, risk, reasons in ((1, 0.1, []), (2, 0.9, [MARKUP]), (3, 0.6, ["Look."])):
        set_risk(root / "out/cases" / case_name(number), risk, *reasons)
    (root / "out/records/rows.jsonl").unlink()
    worklist = Worklist(root / "out", "ada")
    worklist.claim("case-00003")
    worklist.sign_off(MARKUP)
    return root / "out"


def cases_shown(browser):
    script = "return [...document.querySelectorAll('td.case')].map(cell => cell.firstChild.data)"
    return [int(name.removeprefix("case-")) for name in browser.execute_script(script)]


def press(browser, label):
    browser.find_element("xpath", f"//button[text()='{label}']").click()


def test_the_page_sorts_filters_and_shows_pictures(browser, out):
    browser.get((out / "cohort.html").as_uri())
    assert cases_shown(browser) == [2, 3, 1, 4]
    wait_until(lambda: browser.execute_script("return [...document.images].filter(i => i.naturalWidth).length") == 3)
    press(browser, "Risk")
    assert cases_shown(browser) == [1, 3, 2, 4]
    for choice, expected in (("needs review", [2]), ("signed off", [3]), ("failed", [4]), ("all", [1, 3, 2, 4])):
        Select(browser.find_element("id", "show")).select_by_visible_text(choice)
        assert cases_shown(browser) == expected
    browser.find_element("id", "search").send_keys("s2")
    assert cases_shown(browser) == [2]
    assert browser.get_log("browser") == []


def test_names_reasons_and_comments_stay_text(browser, out):
    browser.get((out / "cohort.html").as_uri())
    assert browser.find_element("id", "rows").text.count(MARKUP) == 3
    assert browser.title == "LungSeg cohort" and not browser.find_elements("css selector", "b")


def test_a_page_that_is_sent_on_alone_works_and_names_nobody(browser, out, tmp_path):
    browser.get(shutil.copy(out / "cohort.html", tmp_path / "cohort.html").as_uri())
    assert cases_shown(browser) == [2, 3, 1, 4]
    assert not any(name in browser.page_source for name in ("a.nii", "gone.nii", "S2", ">ada<"))


def test_ten_thousand_cases_are_paged_and_an_outlier_can_be_picked(browser, out, tmp_path):
    row, batch = read_row(BatchFolder(out), next(BatchFolder(out).entries())), BatchFolder.create(tmp_path)

    def rows():
        for n in range(1, 10_001):
            volume_ml, mean_hu = (5000, -500) if n == 77 else (100 + 9800 * (n % 2), -900 + 790 * (n % 3 == 0))
            figures = {"both_volume_ml": volume_ml, "both_mean_hu": mean_hu}
            yield replace(row, case=case_name(n), risk=n / 10_000, figures=figures)

    write_page(batch, rows)
    browser.get(batch.page.as_uri())
    assert cases_shown(browser) == list(range(10_000, 9950, -1))
    press(browser, "Next")
    assert cases_shown(browser)[0] == 9950
    has_bars = "return [...arguments[0].getContext('2d').getImageData(0, 0, 999, 999).data].includes(0xb2)"
    assert browser.execute_script(has_bars, browser.find_element("id", "volumes"))
    # The outlier is in the middle of both axes, which the margins shift from the middle of the canvas.
    ActionChains(browser).move_to_element_with_offset(browser.find_element("id", "scatter"), 20, -14).click().perform()
    assert cases_shown(browser) == [77]
