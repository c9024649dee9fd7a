"""The system's own browsers, set up so that they can reach nothing but 127.0.0.1.

Playwright drives Chromium. It needs its own builds of the others, so Selenium drives those.
"""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy

PHONE = {"width": 375, "height": 667}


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
    with _dead_proxy() as options.proxy, webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit():
    """Yield a Selenium driver of WebKitGTK, which has Safari's engine."""
    program, options = _installed("WebKitWebDriver"), webdriver.WebKitGTKOptions()
    with _display() as display, _dead_proxy() as options.proxy:
        service = webdriver.WebKitGTKService(program, env=os.environ | {"DISPLAY": display})
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


def _installed(*programs):
    """Return the path of the first of these programs that is installed, or skip the test."""
    found = next(filter(None, map(shutil.which, programs)), None)
    return found or pytest.skip(f"needs {programs[0]} on the PATH")


@contextmanager
def _dead_proxy():
    """Yield a proxy for all outside requests: a port of ours that refuses every connection."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        yield Proxy({"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})


@contextmanager
def _display():
    """Yield the name of a virtual screen, since WebKitGTK cannot run without one."""
    command = [_installed("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            yield f":{screen.stdout.readline().strip()}"
        finally:
            screen.terminate()
