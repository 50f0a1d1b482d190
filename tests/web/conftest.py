import os
import shutil
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlencode

import httpx
import pytest

from devoid.web import Indexer, Server

FLAGS = ("gpu", "quic", "background-networking", "component-update", "sync")


class Client(httpx.Client):
    """Talks to one test server, with its token."""

    def __init__(self, url):
        self.url, self.token = url, httpx.URL(url).params["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(
            base_url=url.partition("/?")[0], headers=headers, timeout=120, trust_env=False, verify=False
        )

    def ask(self, path, **params):
        response = self.get(f"/api/{path}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def until(self, *phases, done=0):
        deadline = time.monotonic() + 300
        while (status := self.ask("status"))["phase"] not in phases or status["done"] < done:
            assert time.monotonic() < deadline and status["phase"] != "failed", status
            time.sleep(0.02)
        return status


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(Client(url))


@pytest.fixture
def serve(connect):
    """Serves a library on a free loopback port, and returns a client once indexing has ended."""
    running = []

    def serve_(library, wait=True, **options):
        server = Server(Indexer(library, **options))
        running.append((server, threading.Thread(target=server.serve_and_index, daemon=True)))
        running[-1][1].start()
        client = connect(server.url)
        if wait:
            client.until("ready", "failed")
        return client

    yield serve_
    for server, thread in running:
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def client(serve, library):
    return serve(library)


@pytest.fixture
def folder(samples, tmp_path):
    """The samples, in a folder that a test may change."""
    return shutil.copytree(samples, tmp_path / "photos")


@pytest.fixture
def paused():
    """Makes a library's update wait after two files, until the returned event is set."""
    resume = threading.Event()

    def pause(library):
        update = library.update

        def slow(fast, progress):
            return update(fast, lambda done, total: (progress(done, total), done == 2 and resume.wait()))

        library.update = slow
        return resume

    yield pause
    resume.set()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS)]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens the page. A script error, a broken policy or a request to anywhere else fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    contexts, faults = [], []

    def visit_(client, options=None, **params):
        def check(request):
            own = (
                request.url.startswith(f"{client.base_url}".rstrip("/") + "/") and client.token in request.url
            )
            if not own or request.headers.get("referer"):
                faults.append(request.url)

        contexts.append(browser.new_context(**options or {}))
        page = contexts[-1].new_page()
        page.on("request", check)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.goto(f"{client.url}&{urlencode(params)}")
        return page

    yield visit_
    for context in contexts:
        assert not context.cookies()
        context.close()
    assert not faults
