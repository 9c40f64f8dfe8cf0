"""One Chromium and one `course lab` server for all the browser tests."""

import os
import uuid
from contextlib import ExitStack

import pytest
from in_lab import end_kernels
from lectures import CHROMIUM
from leftovers import still_running
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--no-first-run", "--disable-quic", "--disable-gpu"]


# Playwright keeps an event loop running, so it must stop before other modules start kernels.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        give_up = pytest.fail if os.getenv("CI") else pytest.skip
        give_up("No browser for the widget tests: install Chromium, or set COURSE_CHROMIUM to its path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="session")
def lab(serve, tmp_path_factory):
    """The server's record: its url, token and root_dir, and a function that lists what its kernels left."""
    private, mark = tmp_path_factory.mktemp("lab"), uuid.uuid4().hex
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("COURSE_TEST_MARK", mark)
            server, record = stack.enter_context(
                serve(private / "my course", private, "--expose-app-in-browser")
            )
        yield record | {"survivors": lambda: still_running(mark, but=server.pid)}


@pytest.fixture
def page(browser, lab):
    context = browser.new_context(viewport={"width": 1400, "height": 1200})
    context.set_default_timeout(120_000)
    yield (page := context.new_page())
    end_kernels(page, lab)
    context.close()
