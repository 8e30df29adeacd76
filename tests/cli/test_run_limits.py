"""A config past a limit is refused at once, even if its sweep would take many seconds to plan."""

import os
import resource

import pytest
from run_helpers import finish, start, write_config

MANY = list(range(2, 302))
WIDE = {"max_depth": MANY, "min_samples_split": MANY}
TARGETS = {"kind": "dnf", "conj": MANY, "target_seed": MANY}
CLAIM = {"says": "So.", "measure": "size_ratio", "above": 0, "for_each": list(WIDE)}
FOREST = {"kind": "forest", "n_estimators": [*MANY, 100_001], "max_depth": MANY}


def cpu_seconds_to_refuse(folder, message, **changes):
    """Processor time, since other work on the machine stretches the wall's."""
    config, before = write_config(folder, **{"seeds": 1, "noise": 0} | changes), os.times()
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
    status, errors = finish(start(folder, "run", config, preexec_fn=cap))
    assert (status, message in errors) == (2, True), errors
    return sum(os.times()[2:4]) - sum(before[2:4])


@pytest.fixture(scope="module")
def start_up_seconds(tmp_path_factory):
    return cpu_seconds_to_refuse(tmp_path_factory.mktemp("small"), "Trials", seeds=10**9)


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("predictions to keep", {"bias_variance": True, "problem": TARGETS | {"attributes": 13}}),
        (
            "predictions to keep",
            {
                "bias_variance": True,
                "seeds": 18,
                "settings": WIDE,
                "problem": {"kind": "dnf", "attributes": 11},
            },
        ),
        ("Trials: 5,400,000 is past", {"settings": WIDE, "train_fraction": None, "folds": 20}),
        ("cases: 90,000 is past", {"settings": WIDE, "claims": [CLAIM]}),
        ("Points in the sweep: 180,000 is past", {"settings": {"base": [WIDE, WIDE]}}),
        ("n_estimators: got 100001", {"learners": {"forest": FOREST}}),
        ("rules: 100,001 is past", {"settings": WIDE | {"knowledge": "->1\n" * 100_001}}),
        ("conj: got 100001", {"problem": TARGETS | {"conj": [*MANY, 100_001]}}),
        ("25 is past", {"problem": {"kind": "parity", "attributes": 25}, "description": "word " * 200_000}),
    ],
)
def test_a_large_config_is_refused_about_as_soon_as_a_small_one(tmp_path, start_up_seconds, message, changes):
    assert cpu_seconds_to_refuse(tmp_path, message, **changes) < 2.5 * start_up_seconds
