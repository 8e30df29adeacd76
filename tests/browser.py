"""Opening a page in a real browser."""

import os
import shutil
import subprocess
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "</title></pre><b>x</b>\"><img src=/leak><script>fetch('/leak')</script>"
needs_browser = pytest.mark.skipif(BROWSER is None, reason="the report's browser test needs chromium on PATH")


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


def opened_safely(page, tmp_path):
    """The page as the browser holds it, once it has proved to request nothing and to gain no tag."""
    requested = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page)

    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom --enable-logging=stderr"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/report.html"
        command = [BROWSER, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", address]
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
