"""What defectwatch says: the same records on topics, in the API and from `replay --json`."""

from typing import Literal

from msgspec import Struct

from defectwatch.rules import Drift, Rule
from defectwatch.units import Model

Status = Literal["ok", "uncertain", "warn", "alert", "silent"]


class Interval(Struct, frozen=True, gc=False):
    """A posterior's mean and central credible interval."""

    mean: float
    lower: float
    upper: float


class Current(Interval, frozen=True, gc=False):
    """The rate now, allowing that the process may have changed."""

    p_above_limit: float | None


def judged_rate(observed: Current | None, true: Current | None) -> Current | None:
    """The rate that the rules go by: the true one, where the inspection's errors are set."""
    return true or observed


class Total(Struct, frozen=True, gc=False):
    """The exact posterior of everything since the last reset.

    The summaries are null on a Gamma line that has had no exposure under the reference prior.
    """

    count: int
    size: int | float
    a: float
    b: float
    mean: float | None
    mode: float | None
    variance: float | None
    lower: float | None
    upper: float | None


class TrueRate(Struct, frozen=True, gc=False):
    """The rate with the inspection's own errors taken out."""

    current: Current
    total: Interval


class Share(Interval, frozen=True, gc=False):
    """One defect type's share of a line's typed defects."""

    count: int


class Acknowledgement(Struct, frozen=True, gc=False, omit_defaults=True):
    by: str
    why: str
    ts: str | None
    earlier: tuple["Acknowledgement", ...] = ()  # of the same cause, oldest first


class Repeats(Struct, frozen=True, gc=False):
    """How many later alerts one entry stands for, and the event that raised the last of them."""

    count: int
    seq: int
    ts: str | None


class Alert(Struct, frozen=True, kw_only=True, tag="alert", omit_defaults=True):
    """A rule fired or resolved. `episode` links the two; alerts with one `cause` notify once."""

    id: str
    episode: str
    cause: str
    line: str
    rule: Rule
    state: Literal["firing", "resolved"]
    seq: int
    since_seq: int
    ts: str | None
    since_ts: str | None
    current: Current | None
    message: str
    true_current: Current | None = None
    rate_before: float | None = None
    drift: Drift | None = None
    unconfirmed: bool = False
    for_information: bool = False  # it is shown on the chart, is never open, and notifies nobody
    ack: Acknowledgement | None = None
    repeat_of: str | None = None  # the id of its cause's first alert of this one-off rule
    repeats: Repeats | None = None  # on that first alert, among open alerts and in the history

    @property
    def judged(self) -> Current | None:
        return judged_rate(self.current, self.true_current)


class Action(Struct, frozen=True, kw_only=True, tag="action", omit_defaults=True):
    """A person reset a line or acknowledged an alert."""

    id: str
    action: Literal["reset", "ack"]
    line: str
    episode: str | None
    seq: int
    ts: str | None
    by: str
    why: str
    message: str
    cause: str | None = None


class Estimate(Struct, frozen=True, kw_only=True, tag="estimate", omit_defaults=True):
    """A line's state after its event number `seq`. `current` is null where `total.mean` is."""

    line: str
    model: Model
    seq: int
    ts: str | None
    status: Status
    firing: list[Rule]
    limit: float | None
    warn: float | None
    level: float
    current: Current | None
    total: Total
    lot_variation: float | None = None
    true_rate: TrueRate | None = None
    defect_types: dict[str, Share] | None = None
    clock_off_s: float | None = None  # how far the line's clock is ahead of the service's
    note: str | None = None

    @property
    def judged(self) -> Current | None:
        return judged_rate(self.current, self.true_rate.current if self.true_rate else None)


class Reject(Struct, frozen=True, kw_only=True, tag="reject", omit_defaults=True):
    """Input that was not counted. `raw` is its text, or `raw_base64` its bytes if not UTF-8."""

    id: str
    reason: str
    position: dict[str, str | int]
    raw: str | None = None
    raw_base64: bytes | None = None
    key_base64: bytes | None = None
