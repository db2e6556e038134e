"""Which settings apply to which line."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from defectwatch.inference.beta import Beta
from defectwatch.inference.priors import make_prior
from defectwatch.settings.line import LineSettings
from defectwatch.settings.patterns import is_pattern
from defectwatch.units import Model

Table = dict[str, Any]


class LineTables(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`[defaults]` and `[lines]`, holding only the keys that were written."""

    defaults: Table = {}
    lines: dict[str, Table] = {}


class LineSettingsLookup:
    """Lays the defaults, the matching patterns and the exact name over each other, in that order.

    Among patterns the longer one wins, as it is the more specific; then the later one.
    """

    def __init__(self, tables: LineTables) -> None:
        self.tables = tables
        self._patterns = sorted(filter(is_pattern, tables.lines), key=len)
        self._matching = lru_cache(maxsize=2**17)(self._matching_uncached)
        self._merge = cache(self._merge_uncached)

    def __call__(self, line: str) -> LineSettings:
        """Lines that match the same tables get the very same object."""
        return self._merge(self._matching(line))

    def _matching_uncached(self, line: str) -> tuple[str, ...]:
        keys = [pattern for pattern in self._patterns if fnmatchcase(line, pattern)]
        return (*keys, line) if line in self.tables.lines else tuple(keys)

    def _merge_uncached(self, keys: tuple[str, ...]) -> LineSettings:
        merged = dict(self.tables.defaults)
        for key in keys:
            merged |= self.tables.lines[key]
        return msgspec.convert(merged, LineSettings)


def fingerprint(settings: LineSettings) -> int:
    """Of the settings that a line is judged by."""
    judged_by = msgspec.structs.asdict(settings)
    del judged_by["area"], judged_by["cost"]
    return xxh3_64_intdigest(msgspec.json.encode(judged_by, order="sorted"))


def prior_for(settings: LineSettings, model: Model) -> tuple[float, float]:
    """The prior's two parameters. Raises ValueError if the settings rule this model out."""
    if settings.model not in (None, model):
        raise ValueError(f'`model` is "{settings.model}"')
    if model == "beta":
        _check_fraction_line(settings)
    else:
        _check_rate_line(settings)
    return _prior(settings.prior, "prior", model)


def prior_parameters(spec: str | dict[str, float], model: Model) -> tuple[float, float]:
    prior = make_prior(spec, model)
    return (prior.a, prior.b) if isinstance(prior, Beta) else (prior.shape, prior.rate)


def _prior(spec: str | dict[str, float], key: str, model: Model) -> tuple[float, float]:
    try:
        return prior_parameters(spec, model)
    except ValueError as error:
        raise ValueError(f"`{key}`: {error}") from error


def _check_fraction_line(settings: LineSettings) -> None:
    for key, value in (("limit", settings.limit), ("warn", settings.warn)):
        if value is not None and value >= 1:
            raise ValueError(
                f'`{key}` is {value:g}, but a fraction is under 1 (2% is 0.02 or "2%")'
            )
    if settings.false_calls is not None:
        raise ValueError("`false_calls` is only for lines that count defects per exposure")
    if settings.false_reject_rate + settings.escape_rate >= 1:
        raise ValueError("`false_reject_rate` and `escape_rate` must add up to less than 1")


def _check_rate_line(settings: LineSettings) -> None:
    if settings.false_reject_rate or settings.escape_rate:
        raise ValueError("`false_reject_rate` and `escape_rate` are only for pass/fail lines")
    for key in ("false_calls", "true_rate_prior"):
        spec = getattr(settings, key)
        if isinstance(spec, dict) and _prior(spec, key, "gamma")[1] == 0:
            raise ValueError(f"`{key}` needs a finite mean, so its rate must be above 0")
