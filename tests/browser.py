"""Opening a page in a real browser."""

import json
import os
import select
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

MARKUP = "</title></pre><b>x</b>\"><img src=/leak><script>fetch('/leak')</script>"
needs_browser = pytest.mark.browser


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@cache
def working_browser():
    """The first that starts, or None. Some systems install a Chromium that lacks a usable sandbox."""
    for browser in filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder, suppress(subprocess.SubprocessError):
            command = [*_command(Path(folder), browser), "--dump-dom", "about:blank"]
            subprocess.run(command, capture_output=True, timeout=120, check=True)
            return browser
    return None


def _command(tmp_path, browser=None):
    if not (browser := browser or working_browser()):
        pytest.skip("this test needs a Chromium or Chrome on PATH that starts")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    return [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]


def opened_safely(page, tmp_path):
    """The page as the browser holds it, once it has proved to request nothing and to gain no tag."""
    requested, browser = [], _command(tmp_path)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/report.html"
        command = [*browser, "--dump-dom", "--enable-logging=stderr", address]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        finally:
            server.shutdown()

    shown = Parsed(done.stdout)
    assert requested == ["/report.html"]
    assert "Content Security Policy" not in done.stderr  # nor was any request blocked
    assert shown.addresses and all(address.startswith(("data:", "#")) for address in shown.addresses)
    assert not shown.tags & {"b", "script"}
    return shown


class Tab:
    """A tab that is driven through Chromium's DevTools protocol, whose scripts no page can forbid."""

    def __init__(self, process):
        self._process, self._received, self._calls, self._session = process, b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = {
            "sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        }
        self.call("Page.enable")

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        answer = self._wait_for(lambda message: message.get("id") == self._calls)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, width=1280, height=800, media="screen"):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call("Emulation.setEmulatedMedia", media=media)
        self.call("Page.navigate", url=path.as_uri())
        self._wait_for(lambda message: message.get("method") == "Page.loadEventFired")

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """The value of an expression in `e`, for each element that matches. At least one must."""
        values = self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")
        assert values, selector
        return values

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def click(self, selector):
        """With the mouse, so that a hidden or covered element does not respond."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getClientRects()[0].toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for event in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **place)

    def download(self, name, folder):
        """Click the link that offers this file, and return the file that the browser saves."""
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.click(f"a[download={json.dumps(name)}]")
        deadline, path = time.monotonic() + 30, folder / name
        while not (path.exists() and path.stat().st_size):
            assert time.monotonic() < deadline, f"{name} was not downloaded"
            time.sleep(0.02)
        return path

    def _wait_for(self, is_wanted):
        while True:
            while b"\0" not in self._received:
                assert select.select([self._process.stdout], [], [], 120)[0], "the browser does not answer"
                chunk = os.read(self._process.stdout.fileno(), 1 << 20)
                assert chunk, "the browser has ended"
                self._received += chunk
            text, _, self._received = self._received.partition(b"\0")
            if is_wanted(message := json.loads(text)):
                return message


@contextmanager
def browser_tab(tmp_path):
    if sys.platform == "win32":
        pytest.skip("driving the browser needs a POSIX shell")
    # Chromium reads requests from descriptor 3, and answers on 4.
    with_pipes = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    command = [*with_pipes, *_command(tmp_path), "--remote-debugging-pipe", "--hide-scrollbars"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
