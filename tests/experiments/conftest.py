import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """Chromium or, with RUMMY_FIREFOX set to its path, Firefox."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = filter(None, map(shutil.which, names))
    path, firefox = next(found, None), os.environ.get("RUMMY_FIREFOX")
    if path is None and firefox is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        if firefox:
            phone = {"ui.useOverlayScrollbars": 1}  # a phone's scrollbar takes no room
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=phone
            )
        else:
            # Without a GPU, imitating one costs more than drawing directly.
            flags = ["--disable-gpu", "--disable-software-rasterizer"]
            yield playwright.chromium.launch(executable_path=path, args=flags)
