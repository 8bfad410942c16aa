# SPDX-License-Identifier: GPL-2.0-or-later
"""Headless Chromium, and the tools from npm that some tests use."""
import functools
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SCRATCH, SOURCE, need

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1280,1100"]


def launch():
    """The caller quits it."""
    need("chromium", "chromedriver")
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        raise unittest.SkipTest("this Python has no selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS, f"--user-data-dir={tempfile.mkdtemp(dir=SCRATCH)}"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def open_browser(case):
    browser = launch()
    case.addCleanup(browser.quit)
    return browser


@functools.lru_cache(maxsize=None)
def node_modules():
    need("npm")
    done = subprocess.run([SOURCE / "tests/web/prepare.sh"], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise unittest.SkipTest("npm could not install the tools of tests/web")
    return Path(done.stdout.strip())
