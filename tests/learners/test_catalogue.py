"""What every entry of the catalogue, and its settings, must provide."""

import subprocess
import sys
from dataclasses import fields

import pytest

import selearn
from selearn.errors import InputError
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import make_settings


@pytest.mark.parametrize("kind", LEARNERS)
def test_an_entry_names_code_that_exists_and_settings_that_are_explained(kind):
    learner = LEARNERS[kind]
    assert callable(learner.fit)
    assert all(field.metadata["doc"].endswith(".") for field in fields(learner.settings))
    for name in learner.classes:
        classifier = getattr(selearn, name)
        assert name in selearn.__all__ and classifier._model_types
        for parameter in classifier().get_params(deep=False):
            assert f"\n{parameter} : default=" in classifier.__doc__


def test_listing_the_learners_imports_nothing_slow():
    code = "import sys, selearn.learners.catalogue; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("kind", "values", "key"),
    [
        ("tree", {"max_dept": 3}, "max_dept"),
        ("tree", {"max_depth": -1}, "max_depth"),
        ("se_tree", {"significance": 0.05, "policy": "beam"}, "significance"),
        ("bagging", {"base": {"kind": "forest"}}, "base.kind"),
        (
            "bagging",
            {"base": {"kind": "se_tree", "primary_tree": {"n_prune": -1}}},
            "base.primary_tree.n_prune",
        ),
    ],
)
def test_an_error_carries_the_setting_at_fault(kind, values, key):
    with pytest.raises(InputError) as raised:
        make_settings(kind, values)
    assert raised.value.key == key
