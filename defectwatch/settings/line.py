"""The settings of one line."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.rules import Rule
from defectwatch.units import Model

# In a file these may also be text, such as "2%" or "10m"; the loader turns that into numbers.
_OR_TEXT = {"type": ["number", "string"]}
Rate = Annotated[float, Meta(gt=0, le=1e12, extra_json_schema=_OR_TEXT)]
ErrorRate = Annotated[float, Meta(ge=0, lt=1, extra_json_schema=_OR_TEXT)]
Level = Annotated[float, Meta(ge=0.5, le=0.999999, extra_json_schema=_OR_TEXT)]
Seconds = Annotated[float, Meta(gt=0, le=1e9, extra_json_schema=_OR_TEXT)]
PriorNumbers = dict[str, Annotated[float, Meta(extra_json_schema=_OR_TEXT)]]


class LineSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`[defaults]`, overlaid with each `[lines.NAME]` table that matches the line."""

    model: Model | None = None
    limit: Rate | None = None
    warn: Rate | None = None
    level: Level = 0.95
    prior: Literal["reference", "flat"] | PriorNumbers = "reference"
    track_changes: bool = True
    # Sensitivity: a steady line makes about this many defects for each false cause of an alert.
    defects_per_false_alert: Annotated[float, Meta(ge=100, le=1e6)] = 5000
    rules_off: frozenset[Rule] = frozenset()
    silent_after: Seconds | None = None
    false_calls: PriorNumbers | None = None
    true_rate_prior: Literal["reference", "approximate"] | PriorNumbers = "reference"
    false_reject_rate: ErrorRate = 0.0
    escape_rate: ErrorRate = 0.0
    # These two are for reports, and change no estimate or alert.
    area: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)] | None = None
    cost: Annotated[float, Meta(ge=0, le=1e12)] | None = None  # of one defect
