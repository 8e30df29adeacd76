"""A user's function as a metric. It is called as scikit-learn's are: `function(y_true, y_pred)`."""

import inspect
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selearn.errors import InputError, suggest
from selearn.stages.metrics.metric import Evaluation, Metric, MetricColumn
from selearn.stages.user_code import Part, PartError, resolve_part

METRIC_KEYS: dict[str, tuple[type, str]] = {  # each with its type and meaning
    "function": (object, "The function, as `file.py:name`, as an importable name, or as an object."),
    "name": (str, "The name of the metric's column. It is the function's unless given."),
    "better": (
        str,
        "Whether `higher` or `lower` values are better. Unless given, selearn tries the function.",
    ),
    "probabilities": (bool, "Whether the second argument gets the probabilities, whatever its name."),
    "params": (dict, "Further keyword arguments of the function."),
}
_PROBABILITIES = re.compile(r"(y_)?(pred_)?(prob|probs|proba|probas|probabilities)|y_score")
_SETTLE = "Say which is better, as in `metrics: [{{function: {!r}, better: higher}}]`, or `better: lower`."


@dataclass(frozen=True)
class _UserFunction:
    """Computes a metric by giving the function what its parameters ask for."""

    part: Part
    second: str  # what its second parameter takes: "prediction", "probabilities" or "scores"
    keywords: tuple[tuple[str, str], ...]  # further parameters, and what each takes
    params: Part  # a dict, whose values may be code too

    def __call__(self, evaluation: Evaluation) -> float:
        keywords = {name: _argument(evaluation, kind) for name, kind in self.keywords}
        given = {name: value for name, value in keywords.items() if value is not None} | self.params.load()
        value = self.part.call(_argument(evaluation, "truth"), _argument(evaluation, self.second), **given)
        if value is not None and not isinstance(value, str | bytes):
            with suppress(TypeError, ValueError, OverflowError):
                if np.ndim(value) == 0 and not math.isinf(number := float(value)):
                    return number
        raise self.part.error(f"returned {value!r:.60}, but it should return one finite number, or NaN")


def user_metric(spec: Any, classes: Sequence[Any], folder: Path, weighted: bool) -> tuple[Metric, list[str]]:
    """The metric, and what to tell the user about how it is read."""
    options = _checked(spec if isinstance(spec, Mapping) else {"function": spec})
    part = resolve_part(options["function"], folder, "metric")
    function = _bound(part, options, resolve_part(options.get("params", {}), folder, "metric's params"))
    name = options.get("name") or re.sub(r"\W", "", re.split("[.:]", part.name)[-1])
    remarks = []
    if "better" in options:
        higher_is_better = options["better"] == "higher"
    else:
        higher_is_better = _find_direction(function, classes)
        side = "Higher" if higher_is_better else "Lower"
        remarks.append(f"{side} {name} is taken as better, since that is how it scores right predictions.")
    kinds = {function.second, *(kind for _, kind in function.keywords)}
    if weighted and "weights" not in kinds:
        remarks.append(f"The metric {name} has no parameter sample_weight, so it counts each test row once.")
    params = function.params.identity
    identity = None if None in (part.identity, params) else f"{part.identity} {function.second} {params}"
    column = MetricColumn(name, name.replace("_", " ").strip(), higher_is_better)
    return Metric(column, function, bool(kinds & {"probabilities", "scores"}), identity, part), remarks


def _checked(options: Mapping[str, Any]) -> Mapping[str, Any]:
    for key, value in options.items():
        if key not in METRIC_KEYS:
            raise InputError(f"a metric has no key {key!r}. {suggest(key, METRIC_KEYS)}")
        kind, _ = METRIC_KEYS[key]
        if not isinstance(value, kind):
            wanted = {str: "text", bool: "true or false", dict: "a mapping"}[kind]
            raise InputError(f"got {value!r}, but it should be {wanted}.", key=key)
    if "function" not in options:
        raise InputError("a mapping needs `function`, as in {function: mine.py:cost, better: lower}.")
    if options.get("better", "lower") not in ("higher", "lower"):
        raise InputError(f"got {options['better']!r}, but it should be higher or lower.", key="better")
    return options


def _bound(part: Part, options: Mapping[str, Any], params: Part) -> _UserFunction:
    function = part.load()
    if not callable(function) or isinstance(function, type):
        raise InputError(f"got {options['function']!r:.80}, but a metric should be a name or a function.")
    names = []
    with suppress(ValueError):  # a compiled function may have no signature
        names = list(inspect.signature(function).parameters)
    is_sklearns = _is_sklearns(function)

    def probabilities_for(name: str) -> str:
        return "scores" if is_sklearns or name == "y_score" else "probabilities"

    second_name = "".join(names[1:2])
    # Older versions of scikit-learn call the log loss's probabilities y_pred.
    is_asking = _PROBABILITIES.fullmatch(second_name) or (is_sklearns and "log_loss" in part.name)
    wants_probabilities = options.get("probabilities", bool(is_asking))
    keywords = {name: probabilities_for(name) for name in names[2:] if _PROBABILITIES.fullmatch(name)}
    # Given `labels`, scikit-learn's metrics of predictions would average over absent classes too.
    offered = {"sample_weight": "weights", "classes": "classes"}
    offered |= {"labels": "classes"} if wants_probabilities else {}
    keywords |= {name: kind for name, kind in offered.items() if name in names[2:]}
    second = probabilities_for(second_name) if wants_probabilities else "prediction"
    return _UserFunction(part, second, tuple(keywords.items()), params)


def _is_sklearns(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("sklearn.")


def _argument(evaluation: Evaluation, kind: str) -> np.ndarray | None:
    """Always a copy, so that a function which changes it harms no other metric."""
    if kind == "weights":
        return None if evaluation.weights is None else evaluation.weights.copy()
    is_uniform = len(set(map(type, evaluation.classes))) == 1
    classes = np.array(list(evaluation.classes), dtype=None if is_uniform else object)
    if kind in ("truth", "prediction"):
        return classes[getattr(evaluation, kind)]
    # scikit-learn takes columns to be in sorted order, but classes that only the test rows have come last.
    order = classes.argsort() if is_uniform else np.arange(len(classes))
    if kind == "classes":
        return classes[order]
    # Of two classes, scikit-learn's metrics take the second one's probability alone.
    columns = order[1] if kind == "scores" and len(order) == 2 else order
    return np.take(np.asarray(evaluation.probabilities), columns, axis=1)


def _find_direction(function: _UserFunction, classes: Sequence[Any]) -> bool:
    """Whether higher is better: right predictions must score at one end of several kinds of wrong ones."""
    n_classes, name = len(classes), function.part.name
    truth = np.tile(np.arange(n_classes), 6)
    shifted = (truth + 1) % n_classes
    half_wrong = np.where(np.arange(len(truth)) < len(truth) // 2, shifted, truth)

    def score(prediction: np.ndarray) -> float:
        probabilities = 0.98 * (prediction[:, None] == np.arange(n_classes)) + 0.02 / n_classes
        with warnings.catch_warnings(action="ignore"):
            return function(Evaluation(classes, truth, prediction, probabilities))

    try:
        best = score(truth)
    except PartError as error:
        if _is_sklearns(loaded := function.part.load()):  # it would fail on real rows too
            names = inspect.signature(loaded).parameters
            fix = "{multi_class: ovr}" if "multi_class" in names else "{average: macro}"
            fix = fix if "average" in names else "{...}"
            raise InputError(
                f"{error}. Give its arguments as in `metrics: [{{function: {name!r}, params: {fix}}}]`."
            ) from None
        raise InputError(
            f"{error}. It was being tried on made-up rows, to see whether higher or lower is better. "
            f"If it works only on real rows, skip that try. {_SETTLE.format(name)}"
        ) from None
    sides = set()
    for wrong in (shifted, half_wrong, np.zeros_like(truth), np.full_like(truth, n_classes - 1)):
        with suppress(PartError):
            if not (math.isnan(gap := best - score(wrong)) or abs(gap) <= 1e-9 * abs(best)):
                sides.add(gap > 0)
    if len(sides) != 1:
        raise InputError(
            f"{name} scores right predictions neither above nor below wrong ones. {_SETTLE.format(name)}"
        )
    return sides.pop()
