"""What the migration works out for older runs. tests/api/ opens real folders of both formats."""

import pytest

from selearn.experiment.config.schema import make_config
from selearn.experiment.storage.migration import with_same_trials

KINDS = {"noise_kind": ["flip", "random"]}


@pytest.mark.parametrize(
    ("axes", "fixed", "firsts"),
    [
        (KINDS | {"noise": [0, 0.2]}, {}, [0, 1, 0, 3]),
        (KINDS | {"noise": [0, 0.2]}, {"class_noise": {"1": 0.1}}, [0, 1, 2, 3]),
        (KINDS | {"class_noise.1": [0.2, 0]}, {"class_noise": {"1": [0.2, 0]}}, [0, 1, 2, 1]),
        (KINDS, {"noise": 0.1}, [0, 1]),
    ],
)
def test_points_without_noise_share_their_trials_whatever_its_kind(axes, fixed, firsts):
    swept = {key: values for key, values in axes.items() if "." not in key}
    config = make_config({"problem": {"kind": "dnf"}, "learners": {"DT": {"kind": "tree"}}} | swept | fixed)
    info = with_same_trials({"format_version": 2, "axes": axes}, config)
    assert info["same_trials"] == {"DT": firsts, "majority": firsts}
