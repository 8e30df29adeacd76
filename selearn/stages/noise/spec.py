"""From a config's noise keys to the noise of a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from selearn.data.schema import Schema
from selearn.errors import InputError, suggest
from selearn.stages.noise.by_class import Transition, TransitionShares
from selearn.stages.noise.models import CELL_KINDS, NOISE_MODELS
from selearn.stages.noise.protocol import NoiseModel, Rates
from selearn.stages.noise.user import UserNoise
from selearn.stages.registry import find_member
from selearn.stages.user_code import Part

_ROUNDING = 0.02  # by which a class's transition shares may miss 1, as three times 0.33 does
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


def check_noise(kinds: Sequence[Any], noisy_test: bool, transition: Any) -> None:
    """Refuse a key that none of a sweep's kinds of noise would use."""
    built_in = [kind for kind in kinds if isinstance(kind, str) and kind in NOISE_MODELS]
    if noisy_test and len(built_in) == len(kinds) and not set(built_in) & set(CELL_KINDS):
        choices = f"{', '.join(CELL_KINDS[:-1])} or {CELL_KINDS[-1]}"
        raise InputError(f"noisy_test: test labels stay true, so set noise_kind to {choices}")
    if transition and "transition" not in built_in:
        raise InputError("transition: only noise_kind: transition uses these shares, so set that too")


def make_noise(values: Mapping[str, Any], schema: Schema, folder: Path) -> Noise:
    """The noise in its simplest spelling, so that equal trials are run once."""
    kind = values["noise_kind"]
    if kind == "pair" and len(schema.classes) == 2:  # the next class is the only other one
        kind = "flip"
    try:
        model = find_member(kind, NOISE_MODELS, folder, "noise model")
    except InputError as error:
        raise InputError(f"noise_kind: {error}") from None
    if isinstance(model, Part):
        name, code, may_hit_test, model = model.name, model.identity, True, UserNoise(model)
    else:
        name, code, may_hit_test = kind, kind, kind in CELL_KINDS
    if isinstance(model, Transition):
        model = Transition(_transition_shares(values.get("transition"), schema))
        code = repr(model)
    own_rates = (values.get("class_noise") or {}).items()
    class_rates = sorted((_label(each, schema, "class_noise"), float(rate)) for each, rate in own_rates)
    rates = Rates(float(values["noise"]), tuple(class_rates))
    if not rates.rate and not any(rate for _, rate in class_rates):
        return NO_NOISE
    if name == "gaussian" and not any(schema.is_numeric):
        raise InputError(
            "noise_kind: gaussian noise would change nothing, since a problem has no numeric column. "
            "Use `attribute` noise, or take that problem out."
        )
    in_test = may_hit_test and bool(values.get("noisy_test"))
    return Noise(name, model, rates, in_test, code and f"{code} {rates} {in_test}")


def _transition_shares(transition: Any, schema: Schema) -> TransitionShares:
    if not transition or not isinstance(transition, Mapping):
        raise InputError(f"transition: noise_kind: transition needs the shares. {_TRANSITION_FORM}")
    rows = {}
    for true_class, shares in transition.items():
        key = f"transition.{true_class}"
        if not isinstance(shares, Mapping):
            raise InputError(f"{key}: got {shares!r}. {_TRANSITION_FORM}")
        for given, share in shares.items():
            if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
                raise InputError(f"{key}.{given}: got {share!r}, but it should be a share from 0 to 1.")
        if abs((total := sum(shares.values())) - 1) > _ROUNDING:
            raise InputError(
                f"{key}: the shares add up to {total:g}, not 1. They divide the rows that `noise` hits; "
                f"give {true_class!r} itself the share that keeps its class."
            )
        row = sorted((_label(given, schema, key), float(share)) for given, share in shares.items())
        rows[_label(true_class, schema, "transition")] = tuple(row)
    return tuple(sorted(rows.items()))


def _label(name: Any, schema: Schema, key: str) -> int:
    """A class's position, whether a config spells it as text or as the value itself."""
    names = [str(each) for each in schema.classes]
    if str(name) in names:
        return names.index(str(name))
    if name in schema.classes:
        return schema.classes.index(name)
    raise InputError(f"{key}.{name}: the problem has no such class. {suggest(name, names)}")
