"""The keywords that Python calls, the command line and TOML files have in common."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import wraps
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args

from .errors import Refusal, warn_of

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

TABLE_FORMS = {".txt": "text", ".tex": "latex", ".md": "markdown", ".csv": "csv", ".json": "json"}
FIGURE_ENDINGS = (".pdf", ".png", ".svg", ".eps", ".jpg")


class LoadOptions(TypedDict, total=False):
    """What a user states about a run. `load` explains each."""

    names: Sequence[str] | None
    priors: Mapping[str, Any] | None
    cuts: Iterable[str] | str | None
    burn_in: float | None
    weights: Any
    log_posterior: Any
    log_likelihood: Any
    temperature: float | None
    group: str | None


class RegionOptions(LoadOptions, total=False):
    """Those, and what changes or describes the prior and the data that both models share."""

    new_priors: Mapping[str, Any] | None
    add_data: Any
    prior_samples: Any


class ModelOptions(RegionOptions, total=False):
    """Those, and what sets one model apart. `savage_dickey` explains each."""

    within: Mapping[str, Any] | None
    new_cuts: Iterable[str] | str | None
    base_priors: Mapping[str, Any] | None
    base: Any


class PointOptions(ModelOptions, total=False):
    """Every keyword of `savage_dickey`."""

    method: str
    rng: Any
    prior_odds: float | None
    best_fit: bool | None


class TestOptions(PointOptions, total=False):
    """Every keyword of any test."""

    below: float | None
    region: str | None
    against: str | None


class UnknownKeyword(Refusal, TypeError):
    """A mistyped keyword. It is a `TypeError` too, as Python's own complaint would be."""


def refuse_unknown(given: Iterable[Any], known: Collection[str], owner: str) -> None:
    """Refuse a keyword that is not known, and suggest the nearest one that is."""
    for keyword in given:
        if keyword not in known:
            nearest = get_close_matches(str(keyword), known, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"It takes {', '.join(known)}."
            raise UnknownKeyword(f"{owner} has no option {keyword!r}. {hint}")


def public(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Spell out a call's ``**options`` in its signature, catch typos, and warn of any doubts."""
    signature = inspect.signature(function)
    parameters, shared = dict(signature.parameters), {}
    if options := parameters.pop("options", None):
        shared = get_args(options.annotation)[0].__annotations__
    for name, annotation in shared.items():
        keyword_only = inspect.Parameter.KEYWORD_ONLY
        parameters[name] = inspect.Parameter(
            name, keyword_only, default=None, annotation=annotation
        )

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        refuse_unknown(kwargs, parameters, f"{function.__name__}()")
        given = {k: value for k, value in kwargs.items() if value is not None or k not in shared}
        answer = function(*args, **given)
        warn_of(getattr(answer, "doubts", ()))
        return answer

    vars(call)["__signature__"] = signature.replace(parameters=list(parameters.values()))
    return call
