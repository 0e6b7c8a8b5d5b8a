"""Chromium, as a user of the live page."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness.process import PATIENCE, NotReady, clean_environment, eventually

DRIVER = "/usr/bin/chromedriver"


class Browser:
    def __init__(self, driver: Any) -> None:
        self.driver = driver
        self.errors: Any = pytest.importorskip("selenium.common.exceptions")

    def all(self, selector: str) -> list[Any]:
        return list(self.driver.find_elements("css selector", selector))

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((at) => at.textContent)"
        return list(self.driver.execute_script(script, selector))

    def wait_for(self, selector: str, text: str = "") -> None:
        def check() -> None:
            found = self.texts(selector)
            assert any(text in each for each in found), f"{selector}: {found[:9]}, {self.faults()}"

        eventually(check, 2 * PATIENCE)

    def press(self, selector: str, text: str = "") -> None:
        def click() -> None:
            index = [text in each for each in self.texts(selector)].index(True)
            try:
                self.all(selector)[index].click()
            except self.errors.StaleElementReferenceException as error:
                raise NotReady(f"{selector}: a refresh has replaced it") from error

        self.wait_for(selector, text)
        eventually(click)

    def faults(self) -> list[str]:
        """Since the last call: errors of scripts, and whatever was refused or not found."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@contextmanager
def open_browser(folder: Path) -> Iterator[Browser]:
    if not os.path.exists(DRIVER):
        pytest.skip("install chromium-driver and python3-selenium")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    for flag in (
        *("headless", "no-sandbox", "disable-gpu", "disable-background-networking"),
        *("no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
        *("window-size=1440,1400", f"user-data-dir={folder}/browser"),
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(DRIVER, env=clean_environment())
    driver = webdriver.Chrome(service=service, options=options)
    try:
        yield Browser(driver)
    finally:
        driver.quit()
