import random
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from run_helpers import SMALL, write_config

from selearn.api.run import prepare
from selearn.cli.main import main
from selearn.errors import InputError
from selearn.experiment.config.text import bundled_configs, parse_overrides, parse_yaml, with_overrides
from selearn.experiment.planning import planner as plan_module
from selearn.experiment.trials.learners import make_learner
from selearn.learners.fitting import setting_names

TEXT = "problem: {kind: dnf}\nlearners: {DT: {kind: tree}}\n"


def plan_of(tmp_path, *overrides, **changes):
    return prepare(SMALL | changes, tmp_path, overrides).plan


def settings_of(plan):
    return [learner.settings for learner in plan.groups[0].learners]


def test_plain_values_mean_what_they_say():
    values = parse_yaml("[1e-3, no, on, None, 010, 1:30, 2020-01-01, null, true, 1_000, .5]")
    assert values == [0.001, "no", "on", "None", 10, "1:30", "2020-01-01", None, True, 1000, 0.5]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_alike(encoding):
    text = f"title: größe\n{TEXT}"
    assert parse_yaml(text.replace("\n", "\r\n").encode(encoding)) == parse_yaml(text)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("noize=0.1", "noize: a config has no such key. Did you mean 'noise'?"),
        ("noise=30", "noise: got 30, but it should be less than or equal to 1. Write shares"),
        ("noise=[0, 30]", "noise[1]: got 30"),
        ("noise=0,0.2", "a sweep as [0, 0.3]"),
        ("noise=[]", "noise: an empty list"),
        ("noise=[0.1, 0.1]", "noise: 0.1 is listed twice"),
        ("problem.lits=[3, 7]", "problem.lits: 7 is more than the 6 attributes"),
        ("problem.conj=0", "problem.conj: got 0"),
        ("problem.litz=2", "Did you mean 'lits'?"),
        ("problem.attributes=40", "past the limit of 24"),
        ("problem={kind: multiplexor}", "Did you mean 'multiplexer'?"),
        ("problem={kind: formula, formula: a and}", "problem.formula: expected an attribute's name"),
        ("problem={kind: table, path: a.csv}", "problem.target: this key is required"),
        ("problem={kind: table, path: a.csv, target: y}", "a.csv"),
        ("problem={kind: table, path: a.csv, target: y, skip_rows: x}", "problem.skip_rows: got 'x'"),
        ("problem=null", "problem: this key is required"),
        ("folds=5", "train_fraction and folds: give only one"),
        ("train_fraction=0.001", "train_fraction: 0.001 of 64 rows"),
        ("seeds=1000000000000", "Trials: "),
        ("class_noise.yes=0.2", "class_noise.yes: the problem has no such class"),
        ("learners.SE.max_lenght=2", "learners.SE.max_lenght: se_tree has no such setting"),
        ("learners.SEE.max_length=2", "learners.SEE.kind: give one of"),
        ("learners.SE.knowledge=x99 = 1 -> 1 -> 0", "x99"),
        ("learners.SE.attribute_weights.x9=2", "no column 'x9'"),
        ("learners.RF={kind: forest, max_features: 7}", "max_features: 7 is more than the 6 columns"),
        ("learners.majority.kind=tree", "learners.majority: this name is kept"),
        ("settings.critrion=gini", "Did you mean 'criterion'?"),
        ("settings.significance=none", "For no value, write null."),
        ("settings.criterion=gin", "settings.criterion: got 'gin'"),
        ("compare=[DT, ES]", "compare: there is no learner 'ES'"),
        ("claims=[{says: x, measure: size_ratio, abov: 1}]", "claims[0].abov: there is no such key"),
        ("claims=[{says: x, measure: size_ratio, belo: 1}]", "Did you mean 'below'?"),
        ("claims=[{says: x, measure: sizeratio, above: 1}]", "'size_ratio'"),
        ("plot.lables={}", "Did you mean 'labels'?"),
        ("learners.DT={kind:tree}", "kind:tree: write `key: value`"),
        ("problem={kind: dnf, lits=3}", "lits=3: write `key: value`"),
        ("learners={DT: , SE: {kind: se_tree}}", "learners.DT: got None"),
        ('learners={=a: {kind: tree}, "\'=a": {kind: tree}}', "differ only by a leading '"),
        ("noisy_test=[false, true]", "set noise_kind to attribute, missing or gaussian"),
        ("settings.primary_tree.max_depth=-1", "settings.primary_tree.max_depth: got -1"),
        ("learners.SE.primary_tree.max_depth=-1", "learners.SE.primary_tree.max_depth: got -1"),
        ("settings={significance: 0.05, policy: [auto, beam]}", "significance: "),
        ("settings={significance: 0.05, knowledge: x1 = 1 -> 1}", "significance: "),
        ("learners.B={kind: bagging, max_samples: 33}", "max_samples: 33 is more than the 32 training rows"),
        ("seeds.n=2", "seeds is a value"),
        ("seeds", "Write KEY=VALUE"),
    ],
)
def test_a_mistake_exits_2_before_any_work_and_names_its_key(tmp_path, override, message):
    arguments = ["run", str(write_config(tmp_path)), "--out", str(tmp_path / "out"), "--set", override]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


LAUGHS = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TEXT}seeds: 3\nseeds: 4", "seeds: given again in line 4"),
        (f"{TEXT}settings:\n\tcriterion: gini", "Not valid YAML in line 4"),
        ("- a list", "A config has the keys"),
        ("title: !!python/object/apply:os.getcwd []", "Not valid YAML"),
        ("a: &a [*a]", "alias refers to the value that holds it"),
        (LAUGHS, "Values in the config"),
        ("[" * 100_000, "Nesting in the config"),
        ("#" * 2**21, "Bytes in the config"),
        (f"{TEXT}settings: {{max_depth: {[*range(999)]}, n_prune: {[*range(999)]}}}", "Points in the sweep"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        prepare(tmp_path / "bad.yaml", tmp_path, ())


def test_a_primary_tree_is_swept_and_takes_from_settings(tmp_path):
    trees = [None, {"max_depth": [1, 3], "ccp_alpha": None}]
    learners = {"SE": {"kind": "se_tree", "primary_tree": trees}}
    plan = plan_of(tmp_path, learners=learners, settings={"criterion": "gini", "min_samples_split": 4})
    assert plan.sweep.levels["primary_tree"] == [
        None,
        *(f"{{max_depth: {n}, ccp_alpha: null}}" for n in (1, 3)),
    ]
    plain, *around, _ = settings_of(plan)
    assert plain.primary_tree is None
    for settings, depth in zip(around, (1, 3), strict=True):
        tree = settings.primary_tree
        assert (tree.max_depth, tree.min_samples_split, tree.ccp_alpha) == (depth, 4, 0)
        assert settings.criterion == tree.criterion == "gini"


def test_a_primary_tree_in_a_base_takes_from_settings(tmp_path):
    learners = {"B": {"kind": "bagging", "base": {"kind": "se_tree", "primary_tree": {}}}}
    bagging, _ = settings_of(plan_of(tmp_path, learners=learners, settings={"ccp_alpha": 0.1}))
    assert bagging.base.primary_tree.ccp_alpha == 0.1


def test_every_setting_of_an_se_tree_is_an_axis(tmp_path):
    axes = {
        "criterion": ["gain", "gini"],
        "policy": ["beam", "entropy"],
        "significance": [None, 0.05],
        "resolution": ["vote", "support"],
        "attribute_weights": [None, {"x1": 0}],
        "knowledge": [None, ["x1 = 1 -> 1"]],
        "categorical_features": [None, "all"],
        "primary_tree": [None, {"max_depth": 1}],
    }
    for name in setting_names("se_tree"):
        plan = plan_of(tmp_path, learners={"SE": {"kind": "se_tree", name: axes.get(name, [1, 2])}})
        assert plan.sweep.columns == [name, "noise"]
        assert len(settings_of(plan)) == 3  # with the majority guess


def test_set_to_null_takes_a_learner_out(tmp_path):
    assert list(plan_of(tmp_path, "learners.DT=null").config.learners) == ["SE"]


def test_a_learner_is_made_only_along_the_axes_that_concern_it(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(
        plan_module, "make_learner", lambda *args: made.append(args[0]) or make_learner(*args)
    )
    plan = plan_of(tmp_path, settings={"max_depth": [*range(20)], "max_nodes": [*range(30)]})
    assert len(settings_of(plan)) == 20 + 30 + 1
    assert Counter(made) == {"DT": 1 + 20, "SE": 1 + 30, "majority": 1 + 1}  # and once at the largest point


def test_kept_predictions_are_rows_times_trials(tmp_path, monkeypatch):
    problems = [{"kind": "monks", "irrelevant": 1}, {"kind": "dataset", "name": "iris"}]
    changes = {"problem": problems, "train_fraction": None, "settings": {"max_depth": [1, 2]}}
    kept = (864 + 150 * 5) * 4 * 2 * (2 + 1 + 1)
    monkeypatch.setattr(plan_module, "MAX_KEPT_PREDICTIONS", kept - 1)
    with pytest.raises(InputError, match=f"predictions to keep: {kept:,} is past"):
        plan_of(tmp_path, bias_variance=True, **changes)


def test_names_that_the_run_lacks_are_noted(tmp_path):
    claim = {"says": "So.", "measure": "error", "where": {"learner": "DTT", "noise": 0.0}, "above": 0}
    assert prepare(SMALL | {"claims": [claim], "plot": {"x": "nois"}}, tmp_path, ()).notes == [
        "run: plot.x: this run does not sweep 'nois'. Did you mean 'noise'?",
        "run: claims[0]: this run has no learner 'DTT'. Did you mean 'DT'?",
    ]


def test_random_overrides_give_a_plan_or_a_message(tmp_path):
    draw, planned = random.Random(0), 0
    keys = ["problem", "problem.conj", "problem.kind", "learners", "learners.SE", "learners.SE.kind", "seeds"]
    keys += ["learners.DT.max_depth", "learners.SE.base", "settings", "settings.max_nodes", "noise", "title"]
    keys += [
        "compare",
        "claims",
        "plot.x",
        "class_noise.1",
        "folds",
        "noise_kind",
        "",
        ".",
        "noise.x",
        "a..b",
    ]
    parts = [
        *"[]{}:,&*!?'\"#-1 0\n\0é",
        "null",
        "0.5",
        "2",
        "kind: ",
        "bagging",
        "true",
        ".inf",
        "!!int ",
        "<<",
    ]
    for _ in range(3000):
        value = "".join(draw.choices(parts, k=draw.randrange(5)))
        text = f"{draw.choice(keys)}={draw.choice(['%s', '[%s]', '{%s}', '[{%s}, 1]']) % value}"
        try:
            planned += plan_of(tmp_path, text).n_trials > 0
        except InputError as error:
            assert str(error), text
    assert planned > 50


def test_an_override_reaches_names_with_dots_and_not_their_aliases():
    values = parse_yaml("learners: {C4.5: &tree {kind: tree}, other: *tree}")
    changed = with_overrides(values, parse_overrides(["learners.C4.5.max_depth=2"]))
    assert changed["learners"] == {"C4.5": {"kind": "tree", "max_depth": 2}, "other": {"kind": "tree"}}


def test_axes_take_their_last_key_unless_two_would_collide(tmp_path):
    learners = {"A": {"kind": "tree", "max_depth": [1, 2]}, "B": {"kind": "forest", "max_depth": [3, 4]}}
    plan = plan_of(tmp_path, "problem.conj=[2, 3]", learners=learners, noise=np.linspace(0, 1, 3))
    assert plan.sweep.columns == ["conj", "learners.A.max_depth", "learners.B.max_depth", "noise"]
    assert plan.n_trials == 2 * 3 * 4 * (2 + 2 + 1)  # each learner only along its own axis


def test_a_list_setting_sweeps_only_as_a_list_of_lists(tmp_path):
    rules = ["x1 = 1 -> 1", "x2 = 1 -> 1"]
    assert plan_of(tmp_path, settings={"knowledge": rules}).sweep.columns == ["noise"]
    assert plan_of(tmp_path, settings={"knowledge": [None, rules]}).sweep.columns == ["knowledge", "noise"]


def test_shared_settings_go_where_they_fit_and_a_learners_own_win(tmp_path):
    learners = {
        "DT": {"kind": "tree", "significance": None, "criterion": None},
        "bag": {"kind": "bagging", "base": {"kind": "se_tree", "max_length": [2, 3]}},
    }
    shared = "settings={significance: 1e-3, criterion: gini, n_estimators: 3}"
    tree, short, long, _ = settings_of(plan_of(tmp_path, shared, learners=learners))
    assert (tree.significance, tree.criterion) == (None, "gain")
    assert (short.n_estimators, short.base.significance, short.base.criterion) == (3, 0.001, "gini")
    assert (short.base.max_length, long.base.max_length, long.base.max_nodes) == (2, 3, None)


def test_an_se_tree_is_complete_only_on_generated_problems_without_a_budget(tmp_path):
    assert settings_of(plan_of(tmp_path))[1].max_nodes is None
    assert settings_of(plan_of(tmp_path, "settings.max_nodes=9"))[1].max_nodes == 9
    assert settings_of(plan_of(tmp_path, "problem={kind: dataset, name: iris}"))[1].max_nodes > 0


def test_a_list_of_problems_is_one_axis_with_readable_labels(tmp_path):
    problems = [
        {"kind": "parity", "attributes": [3, 4]},
        {"kind": "monks"},
        {"kind": "dataset", "name": "iris"},
    ]
    problems += [{"kind": "dnf", "conj": 5}, {"kind": "dnf", "conj": 9}, {"kind": "m_of_n", "label": "vote"}]
    sweep = plan_of(tmp_path, problem=problems).sweep
    assert sweep.dataset_axis == "problem"
    labels = [
        "parity attributes=3",
        "parity attributes=4",
        "monks",
        "iris",
        "dnf conj=5",
        "dnf conj=9",
        "vote",
    ]
    assert sweep.axes[0].levels == labels


def test_every_bundled_config_is_listed_printed_and_valid(tmp_path):
    listing = CliRunner().invoke(main, ["configs"]).stdout
    assert "vary_conj" in listing
    for name, path in bundled_configs().items():
        assert prepare(name, tmp_path, ()).plan.config.title in listing
        assert CliRunner().invoke(main, ["configs", name]).stdout_bytes == path.read_bytes()
