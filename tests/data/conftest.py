from functools import partial

import pytest
from made_up_tables import read_saved


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    return partial(read_saved, tmp_path)
