"""The system's own browsers, set up so that they can reach nothing but 127.0.0.1.

Playwright drives Chromium. It needs its own builds of the others, so Selenium drives those.
"""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy
from selenium.webdriver.remote.client_config import ClientConfig
from urllib3.exceptions import ReadTimeoutError

PHONE = {"width": 375, "height": 667}
ANSWER_SECONDS = 60


@contextmanager
def chromium():
    """Yield a Playwright browser."""
    program = _installed("chromium")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--no-first-run", "--disable-quic"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@contextmanager
def firefox():
    """Yield a Selenium driver of a headless Firefox."""
    options = webdriver.FirefoxOptions()
    options.binary_location = _installed("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.allow_bypass", False)
    options.set_preference("network.proxy.failover_direct", False)
    service = webdriver.FirefoxService(_installed("geckodriver"))
    with _dead_proxy() as proxy:
        options.proxy = Proxy({"httpProxy": proxy, "sslProxy": proxy, "noProxy": ["127.0.0.1"]})
        with webdriver.Firefox(options, service) as driver:
            yield driver


@contextmanager
def webkit():
    """Yield a Selenium driver of WebKitGTK, which has Safari's engine."""
    program, options = _installed("WebKitWebDriver"), webdriver.WebKitGTKOptions()
    with _display() as display, _dead_proxy() as proxy, ExitStack() as opened:
        # Given Selenium's `noProxy`, WebKitGTK 2.50 reads past the end of that list. It then
        # crashes on some launches. So the proxy is set in its environment.
        settings = dict.fromkeys(["http_proxy", "https_proxy"], f"http://{proxy}")
        settings |= {"no_proxy": "127.0.0.1", "DISPLAY": display}
        service = webdriver.WebKitGTKService(program, env=os.environ | settings)
        try:
            driver = opened.enter_context(_session(service, options))
        except ReadTimeoutError:
            # The driver picks a port for the browser, which another program may take first.
            driver = opened.enter_context(_session(service, options))
        yield driver


@contextmanager
def _session(service, options):
    """Start a driver and its browser. `webdriver.WebKitGTK` would wait for them with no limit."""
    service.start()
    client = ClientConfig(service.service_url, timeout=ANSWER_SECONDS)
    try:
        with webdriver.Remote(service.service_url, options=options, client_config=client) as driver:
            yield driver
    finally:
        service.stop()


def _installed(*programs):
    """Return the path of the first of these programs that is installed, or skip the test."""
    found = next(filter(None, map(shutil.which, programs)), None)
    return found or pytest.skip(f"needs {programs[0]} on the PATH")


@contextmanager
def _dead_proxy():
    """Yield a proxy for all outside requests: a port of ours that refuses every connection."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@contextmanager
def _display():
    """Yield the name of a virtual screen, since WebKitGTK cannot run without one."""
    # Without -noreset, the screen refuses programs for a moment each time its last one leaves.
    command = [_installed("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            yield f":{screen.stdout.readline().strip()}"
        finally:
            screen.terminate()
