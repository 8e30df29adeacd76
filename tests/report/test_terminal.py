import pytest
from click.testing import CliRunner
from run_helpers import write_config

from selearn.cli.main import main


@pytest.mark.parametrize(("charset", "shown"), [("ascii", r"\xe9 \u03b7"), ("cp1252", r"é \u03b7")])
def test_letters_that_the_output_lacks_are_escaped(tmp_path, charset, shown):
    claim = {"says": "é η", "measure": "size_ratio", "above": 0}
    config = write_config(tmp_path, title="é η", seeds=5, claims=[claim])
    for arguments in (["run", config, "--jobs", 1, "--out", tmp_path], ["check", tmp_path]):
        result = CliRunner(charset=charset).invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0
        assert shown in result.stdout
