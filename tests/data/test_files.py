"""The record of written files, under failures and beside other writers."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from selearn.data.files import Output
from selearn.errors import InputError


@pytest.fixture
def output(tmp_path):
    output = Output(tmp_path / "kept.csv", "table")
    output.write(b"earlier")
    return output


def test_a_full_disk_names_the_file_and_keeps_the_earlier_one(output):
    before = set(output.path.parent.rglob("*"))
    with pytest.raises(OSError, match=r"No space left.*kept\.csv"), output.open():
        raise OSError(errno.ENOSPC, "No space left on device")
    assert output.path.read_bytes() == b"earlier" and set(output.path.parent.rglob("*")) == before


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_write_that_was_killed_at_any_step_can_be_repeated(output, monkeypatch, renames):
    steps, rename = iter(range(renames)), Path.replace

    def rename_or_die(*paths):
        if next(steps, None) is None:
            raise SystemExit
        return rename(*paths)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", rename_or_die)
        output.write(b"interrupted")
    output.write(b"later")
    assert output.path.read_bytes() == b"later"


def test_writers_in_one_folder_lose_none_of_each_others_records(tmp_path):
    outputs = [Output(tmp_path / f"{number}.csv", "table") for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        for contents in b"first", b"second":
            list(pool.map(Output.write, outputs, [contents] * len(outputs)))
    assert all(output.is_unchanged() for output in outputs)


def test_a_file_that_has_the_new_bytes_is_left(output):
    os.utime(output.path, (0, 0))
    output.write(b"earlier")
    assert output.path.stat().st_mtime == 0


@pytest.mark.parametrize(
    "record", [b"", b"\xff", b"[]", b'{"format_version": 1, "kind": "table", "sha256": 3}']
)
def test_a_damaged_record_proves_nothing_and_is_written_anew(output, record):
    (output.path.parent / ".selearn" / "kept.csv.sha256").write_bytes(record)
    with pytest.raises(InputError, match="not replaced"):
        output.write(b"later")
    Output(output.path, "table", overwrite=True).write(b"later")
    assert output.is_unchanged()


def test_a_link_is_written_through_and_never_removed(output):
    link = Output(output.path.with_name("link.csv"), "table")
    link.path.symlink_to(output.path)
    link.write(b"later")
    link.remove()
    assert link.path.is_symlink() and output.path.read_bytes() == b"later" and output.is_unchanged()
