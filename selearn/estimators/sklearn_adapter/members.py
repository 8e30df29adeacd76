"""Looking inside an estimator that holds others, such as a search over a pipeline."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.pipeline import Pipeline

_GRIDS = ("param_grid", "param_distributions", "search_spaces")


def members(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Every estimator and splitter in a value, each before those that it holds."""
    seen = set() if seen is None else seen
    if isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
    elif is_member(value) and id(value) not in seen:
        seen.add(id(value))
        yield value
        inner = settings_of(value).values()
    else:
        return
    for each in inner:
        yield from members(each, seen)


def is_member(value: Any) -> bool:
    return not isinstance(value, type) and any(hasattr(value, name) for name in ("fit", "get_n_splits"))


def settings_of(member: Any) -> dict[str, Any]:
    """An estimator's own parameters, or a plain object's attributes."""
    if hasattr(member, "get_params"):
        return member.get_params(deep=False)
    return dict(getattr(member, "__dict__", {}))


def change(member: Any, settings: Mapping[str, Any]) -> None:
    if settings and hasattr(member, "set_params"):
        member.set_params(**settings)
        return
    for name, value in settings.items():
        setattr(member, name, value)


def libraries_of(member: Any) -> set[str]:
    """The packages that its class and that class's ancestors come from. Nothing need be imported to ask."""
    return {ancestor.__module__.partition(".")[0] for ancestor in type(member).__mro__}


def class_names(member: Any) -> set[str]:
    return {ancestor.__name__ for ancestor in type(member).__mro__}


def steps_of(member: Any) -> list[tuple[str, Any]]:
    """A pipeline's steps that do something. Any other estimator has none."""
    return (
        [(name, step) for name, step in member.steps if is_member(step)]
        if isinstance(member, Pipeline)
        else []
    )


def grids_of(member: Any) -> list[dict[str, Any]]:
    """A search's values for each parameter. Any other estimator has none."""
    found = [getattr(member, name, None) for name in _GRIDS]
    grids = [grid for some in found for grid in (some if isinstance(some, list) else [some])]
    return [grid for grid in grids if isinstance(grid, dict)]


def is_search(member: Any) -> bool:
    return hasattr(member, "estimator") and any(hasattr(member, name) for name in _GRIDS)


def final_estimator(member: Any) -> Any:
    """What makes the predictions of a pipeline or a search: after a fit, the best one that was found."""
    if steps := steps_of(member):
        return final_estimator(steps[-1][1])
    if is_search(member):
        return final_estimator(getattr(member, "best_estimator_", member.estimator))
    return member
