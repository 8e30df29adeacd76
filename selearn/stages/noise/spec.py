"""The noise models by name, from a config's noise keys to a trial's noise, and the noisy rows of a fold."""

import inspect
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.stages.noise import features as in_features
from selearn.stages.noise import labels as in_labels
from selearn.stages.noise.labels import Transition, TransitionShares
from selearn.stages.noise.protocol import Corruption, NoiseModel, NoiseSettings, RandomStream, Rates
from selearn.stages.noise.raters import SimulatedRaters
from selearn.stages.params import checked_params, with_settings
from selearn.stages.streams import Stream, shuffled
from selearn.stages.user_code import Part, resolve_part
from selearn.stages.user_code.resolving import find_member

RATERS = "raters"
NOISE_MODELS: dict[str, NoiseModel] = {
    "random": in_labels.random_class,
    "flip": in_labels.flip,
    "pair": in_labels.pair,
    "to_majority": in_labels.to_majority,
    "transition": in_labels.Transition(()),  # the config gives the shares
    "borderline": in_labels.borderline,
    "instance": in_labels.instance,
    "annotator": in_labels.annotator,
    RATERS: SimulatedRaters(),
    "attribute": in_features.AttributeNoise,
    "missing": in_features.MissingNoise,
    "gaussian": in_features.GaussianNoise,
}
CELL_KINDS = [
    name
    for name, model in NOISE_MODELS.items()
    if isinstance(model, type) and issubclass(model, in_features.CellNoise)
]
_ROUNDING = 0.02  # by which a class's transition shares may miss 1, as three times 0.33 does
_RANK = re.compile(r"(commonest|rarest)(?:_([1-9]\d*))?")
_TRANSITION_FORM = "Write transition: {true class: {given class: share}}."


@dataclass(frozen=True)
class Noise:
    name: str
    model: NoiseModel
    rates: Rates
    in_test: bool  # only ever cells: test labels stay true
    identity: str | None  # None if a user's code has none, so that its trials are never reused

    @property
    def is_clean(self) -> bool:
        return not self.rates.rate and not self.rates.class_rates


NO_NOISE = Noise("random", NOISE_MODELS["random"], Rates(), False, "no noise")


def kind_of_noise(noise_kind: Any) -> Any:
    """A config's `noise_kind` without its params."""
    return noise_kind.get("kind") if isinstance(noise_kind, Mapping) else noise_kind


def check_noise(kinds: Sequence[Any], noisy_test: bool, transition: Any) -> None:
    """Refuse a key that none of a sweep's kinds of noise would use."""
    built_in = [kind for kind in map(kind_of_noise, kinds) if isinstance(kind, str) and kind in NOISE_MODELS]
    if noisy_test and len(built_in) == len(kinds) and not set(built_in) & set(CELL_KINDS):
        choices = f"{', '.join(CELL_KINDS[:-1])} or {CELL_KINDS[-1]}"
        raise InputError(f"test labels stay true, so set noise_kind to {choices}", key="noisy_test")
    if transition and "transition" not in built_in:
        raise InputError("only noise_kind: transition uses these shares, so set that too", key="transition")


def make_noise(
    values: Mapping[str, Any], schema: Schema, folder: Path, class_counts: np.ndarray | None = None
) -> Noise:
    """The noise in its simplest spelling, so that equal trials are run once.

    With the problem's `class_counts`, a class may be named by its rank.
    """
    classes = _Classes(schema.classes, class_counts)
    try:
        name, model, code = _find_model(values["noise_kind"], folder)
    except InputError as error:
        raise error.under("noise_kind") from None
    if model is in_labels.pair and len(schema.classes) == 2:  # the next class is the only other one
        name, model, code = _find_model("flip", folder)
    may_hit_test = isinstance(model, UserNoise) or name in CELL_KINDS
    if isinstance(model, Transition):
        model = Transition(_transition_shares(values.get("transition"), classes))
        code = repr(model)
    own_rates = classes.by_label(values.get("class_noise") or {}, "class_noise")
    class_rates = [(label, float(rate)) for label, rate in own_rates]
    rates = Rates(float(values["noise"]), tuple(class_rates))
    if not rates.rate and not any(rate for _, rate in class_rates):
        return NO_NOISE
    if name == "gaussian" and not any(schema.is_numeric):
        raise InputError(
            "gaussian noise would change nothing, since a problem has no numeric column. "
            "Use `attribute` noise, or take that problem out.",
            key="noise_kind",
        )
    in_test = may_hit_test and bool(values.get("noisy_test"))
    return Noise(name, model, rates, in_test, code and f"{code} {rates} {in_test}")


def _find_model(spec: Any, folder: Path) -> tuple[str, Any, str | None]:
    """The name, the model and the identity of a `noise_kind`, which is a kind or {kind, params}."""
    keys = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    kind, params = keys.pop("kind", None), checked_params(keys.pop("params", None))
    if kind is None:
        raise InputError(f"name the noise model. {suggest('', NOISE_MODELS)}", key="kind")
    if keys:
        raise InputError("a noise model's settings go under `params`.", key=next(iter(keys)))
    model = find_member(kind, NOISE_MODELS, folder, "noise model")
    if isinstance(model, Part):
        _check_arguments(model, params)
        # The values may be objects with code of their own, so they get an identity as a part does.
        own = resolve_part(params, folder, "noise model's params")
        return (
            model.name,
            UserNoise(model, own),
            own.identity and model.identity and f"{model.identity} {own.identity}",
        )
    if isinstance(model, NoiseSettings):
        try:
            model = with_settings(kind, type(model), params)
        except InputError as error:
            raise error.under("params") from None
        return kind, model, repr(model)
    if params:
        raise InputError(f"{kind} noise has no params.", key="params")
    return kind, model, kind


def _check_arguments(part: Part, params: dict[str, Any]) -> None:
    try:
        inspect.signature(part.load()).bind("X", "y", "rate", "rng", **params)
    except TypeError as error:
        raise InputError(f"{part.name} cannot be called with (X, y, rate, rng, **params): {error}.") from None


def _transition_shares(transition: Any, classes: "_Classes") -> TransitionShares:
    if not transition or not isinstance(transition, Mapping):
        raise InputError(f"noise_kind: transition needs the shares. {_TRANSITION_FORM}", key="transition")
    rows = {}
    for true_class, shares in transition.items():
        key = f"transition.{true_class}"
        if not isinstance(shares, Mapping):
            raise InputError(f"got {shares!r}. {_TRANSITION_FORM}", key=key)
        for given, share in shares.items():
            if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
                raise InputError(
                    f"got {share!r}, but it should be a share from 0 to 1.", key=f"{key}.{given}"
                )
        if abs((total := sum(shares.values())) - 1) > _ROUNDING:
            raise InputError(
                f"the shares add up to {total:g}, not 1. They divide the rows that `noise` hits; "
                f"give {true_class!r} itself the share that keeps its class.",
                key=key,
            )
        rows[true_class] = tuple((label, float(share)) for label, share in classes.by_label(shares, key))
    return tuple(classes.by_label(rows, "transition"))


@dataclass(frozen=True, eq=False)
class _Classes:
    """A config names a class by its value, as text, or by its rank: `commonest`, `rarest_2` and so on."""

    values: tuple[Any, ...]
    counts: np.ndarray | None  # None if each seed has other rows

    def by_label(self, by_name: Mapping[Any, Any], key: str) -> list[tuple[int, Any]]:
        """The mapping's items in the order of the classes, each with its class's position for its name."""
        names: dict[int, Any] = {}
        for name in by_name:
            if (label := self._label(name, f"{key}.{name}")) in names:
                raise InputError(
                    f"{names[label]} and {name} are both the class {self.values[label]!r}. Keep one.", key=key
                )
            names[label] = name
        return [(label, by_name[names[label]]) for label in sorted(names)]

    def _label(self, name: Any, key: str) -> int:
        names = [str(each) for each in self.values]
        if str(name) in names:
            return names.index(str(name))
        if name in self.values:
            return self.values.index(name)
        if not (match := _RANK.fullmatch(str(name))):
            advice = f"{suggest(name, names)} For any table, write commonest, commonest_2 or rarest."
            raise InputError(f"the problem has no such class. {advice}", key=key)
        if self.counts is None:
            raise InputError(
                f"a generated problem's classes change their ranks with the seed. {suggest('', names)}",
                key=key,
            )
        if (rank := int(match[2] or 1)) > len(names):
            raise InputError(f"the problem has only {len(names)} classes.", key=key)
        commonest_first = np.argsort(-self.counts, kind="stable")
        return int(commonest_first[rank - 1 if match[1] == "commonest" else -rank])


@dataclass(frozen=True, eq=False)
class UserNoise:
    """A user's `noise(X, y, rate, rng, **params)`, which returns the labels, or the pair (X, y).

    It gets its own copy of the rows, and a generator in the same state at every rate.
    """

    part: Part
    params: Part  # a dict, whose values may be code too

    def __call__(self, train: Table, random: np.random.Generator) -> Corruption:
        return self

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        if not rates.class_rates and table.trusted is None:
            return self._at_rate(table, rates.rate, stream())
        # The function knows one rate, so each row is taken from a call with its own rate.
        rate_of = rates.of_rows(table)
        columns, labels = np.array(table.columns, np.float64), table.labels.copy()
        for rate in np.unique(rate_of[rate_of > 0]).tolist():
            noisy, rows = self._at_rate(table, rate, stream()), np.flatnonzero(rate_of == rate)
            columns[:, rows], labels[rows] = noisy.take(rows).columns, noisy.labels[rows]
        return replace(table, columns=columns, labels=labels)

    def _at_rate(self, table: Table, rate: float, random: np.random.Generator) -> Table:
        # These load pandas, which built-in noise on a generated problem does without.
        from selearn.data.frames import label_series, to_frame
        from selearn.stages.returned import returned_columns, returned_labels

        shown, places = shuffled(table, random)
        labels = self.part.call(
            to_frame(shown), label_series(shown), rate, random, **deepcopy(self.params.load())
        )
        if isinstance(labels, tuple) and len(labels) == 2:
            features, labels = labels
            table = replace(table, columns=returned_columns(features, shown, self.part).take(places, axis=1))
        return table.with_labels(returned_labels(labels, table.schema.classes, len(table), self.part)[places])


@dataclass(eq=False)
class NoiseSource:
    """Keep one for all of a fold's noises and learners: each noise model looks at the rows only once."""

    train: Table
    seed: int
    fold: int
    _corruptions: dict[NoiseModel, Corruption] = field(default_factory=dict, init=False)

    def noisy_train(self, noise: Noise) -> Table:
        if noise.is_clean:
            return self.train
        stream = partial(Stream.NOISE.of, self.seed, self.fold)
        return self._corruption(noise.model).apply(self.train, noise.rates, stream)

    def matrix(self, noise: Noise, truth: np.ndarray) -> np.ndarray | None:
        """An untrusted row's chances, by [true class, given class]. None if its class does not decide."""
        if self.train.votes is not None or (self.train.labels != truth).any():  # wrong labels of its own
            return None
        size = len(self.train.schema.classes)
        if noise.is_clean or noise.name in CELL_KINDS:
            return np.eye(size)
        if (when_hit := in_labels.chances_when_hit(noise.model, self.train)) is None:
            return None
        rates = noise.rates.of_classes(size)
        return rates[:, None] * when_hit + np.diag(1 - rates)

    def noisy_test(self, test: Table, noise: Noise, block: int) -> Table:
        """A block of test rows with noise in its cells. Its labels stay true. No row is spared."""
        stream = partial(Stream.TEST_NOISE.of, self.seed, self.fold, block)
        noisy = self._corruption(noise.model).apply(replace(test, trusted=None), noise.rates, stream)
        return replace(test, columns=noisy.columns)

    def _corruption(self, model: NoiseModel) -> Corruption:
        if model not in self._corruptions:
            self._corruptions[model] = model(self.train, Stream.NOISE.of(self.seed, self.fold))
        return self._corruptions[model]
