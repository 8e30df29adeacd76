"""The pages' tests take a browser that starts."""

import browser


def test_a_browser_that_cannot_start_is_passed_over(tmp_path, monkeypatch):
    for name, script in {"chromium": "echo 'No usable sandbox!' >&2; exit 1", "google-chrome": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert browser.working_browser.__wrapped__() == str(tmp_path / "google-chrome")
    (tmp_path / "google-chrome").unlink()
    assert browser.working_browser.__wrapped__() is None
