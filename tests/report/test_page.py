"""`selearn plot` and `selearn check` on real runs, and the report in a real browser."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
import weakref
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from selearn.api.plot import plot
from selearn.api.run import run
from selearn.cli.main import main

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
GROWS = {
    "says": "Noise hurts.",
    "measure": "error",
    "where": {"learner": "DT", "noise": 1},
    "minus": {"noise": 0},
}
SMALL = {
    "problem": {"kind": "dnf", "attributes": 7, "conj": 2, "lits": 2},
    "train_fraction": 0.5,
    "noise": [0, 1],
    "seeds": 6,
    "learners": {"DT": {"kind": "tree"}},
    "claims": [GROWS | {"above": 0}],
}


def selearn(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def small_run(out, name="study", **changes):
    return run(SMALL | changes, out, name=name, jobs=1, progress=False).folder


def test_plot_covers_every_run_and_keeps_the_users_files(tmp_path):
    first = small_run(tmp_path, "first", assumptions=["The moon is round."])
    second = small_run(tmp_path, "second", bias_variance=True, noise=0.2)
    (first / "figures").mkdir()
    (first / "figures" / "mine.png").write_text("earlier")
    done = selearn("plot", tmp_path)
    assert (done.exit_code, done.stdout) == (0, f"{tmp_path / 'report.html'}\n")
    assert sorted(os.listdir(first / "figures")) == ["errors.pdf", "errors.png", "mine.png"]
    assert (second / "figures" / "bias_variance.pdf").exists()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3
    for text in "Noise hurts.", "The moon is round.", "Bias and variance", "train_fraction: 0.5", "numba":
        assert text in page


def test_check_exits_1_only_on_an_unexpected_verdict(tmp_path):
    small_run(tmp_path, "known", claims=[GROWS | {"above": 0}, GROWS | {"below": 0, "expect": "fails"}])
    done = selearn("check", tmp_path, "--format", "markdown")
    assert done.exit_code == 0
    assert re.findall(r"\*\*(.*)\*\*", done.stdout) == ["holds", "fails"]
    small_run(tmp_path, "surprise", claims=[GROWS | {"below": 0}])
    done = selearn("check", tmp_path)
    assert done.exit_code == 1
    assert "FAILS (EXPECTED: HOLDS): Noise hurts." in done.stdout and "1 of 3, in surprise" in done.stderr


def test_a_copy_of_a_run_goes_by_its_own_name(tmp_path):
    shutil.copytree(small_run(tmp_path, "study"), tmp_path / "before")
    assert re.findall("^(before|study)", selearn("check", tmp_path).stdout, re.MULTILINE) == [
        "before",
        "study",
    ]


def test_check_notices_a_tree_in_place_of_the_se_tree(tmp_path):
    assert selearn("run", "vary_conj", "--out", tmp_path).exit_code == 0
    assert selearn("check", tmp_path).exit_code == 0
    assert selearn("run", "vary_conj", "--out", tmp_path, "--set", "learners.SE.kind=tree").exit_code == 0
    assert selearn("check", tmp_path).exit_code == 1


@pytest.mark.parametrize("command", ["plot", "check"])
def test_results_without_trials_as_in_a_fresh_clone(tmp_path, command):
    assert selearn(command, tmp_path).exit_code == 2
    (small_run(tmp_path, "cloned") / "trials.csv").unlink()
    done = selearn(command, tmp_path)
    assert done.exit_code == 2 and "selearn run" in done.stderr
    small_run(tmp_path, "fresh")
    done = selearn(command, tmp_path)
    assert done.exit_code == 0 and "no trials.csv: cloned" in done.stderr


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def ctrl_c_in_a_callback():
    weakref.finalize(set(), ctrl_c)
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        time.sleep(0.01)


def ctrl_c_as_another_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ValueError("Invalid bounding box") from None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("press", [ctrl_c, ctrl_c_in_a_callback, ctrl_c_as_another_error])
def test_ctrl_c_stops_plot_wherever_it_strikes_and_leaves_no_half_file(tmp_path, monkeypatch, press):
    def write_half(path, contents):
        path.write_text("half")
        press()
        went_on.append(path)

    folder, went_on = small_run(tmp_path), []
    monkeypatch.setattr(Path, "write_bytes", write_half)
    done = selearn("plot", folder)
    assert (done.exit_code, done.stderr.strip()) == (1, "Aborted!")
    assert not went_on and os.listdir(folder / "figures") == []
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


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


@pytest.mark.skipif(BROWSER is None, reason="the report's browser test needs chromium on PATH")
def test_in_a_browser_nothing_is_requested_and_markup_stays_text(tmp_path):
    markup = "</title></pre><b>x</b>\"><img src=/leak><script>fetch('/leak')</script>"
    learners = {"DT": {"kind": "tree"}, markup: {"kind": "tree"}}
    claims = [GROWS | {"above": 0, "says": markup, "note": markup}]
    small_run(
        tmp_path, title=markup, description=markup, assumptions=[markup], learners=learners, claims=claims
    )
    page, requested = plot(tmp_path).read_bytes(), []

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
    assert shown.texts.count(markup) >= 6
