"""All that the engine knows of one line, as it is handed out to be stored and handed back."""

from msgspec import Struct

from defectwatch.engine.carry import Carry
from defectwatch.engine.clocks import Clock
from defectwatch.engine.counters import Counters
from defectwatch.engine.files import FileMark
from defectwatch.records import Acknowledgement, Alert, Repeats
from defectwatch.rules import Rule
from defectwatch.tracking import Facts


class Cause(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a cause while it can still raise alerts."""

    firsts: dict[Rule, str] = {}  # the id of its first alert of each one-off rule
    ack: Acknowledgement | None = None
    seen: Rule | None = None  # the gravest rule that `ack` covers


class Notes(Struct, frozen=True, omit_defaults=True):
    """The facts that change rarely."""

    open_alerts: tuple[Alert, ...] = ()
    causes: dict[str, Cause] = {}
    repeats: dict[str, Repeats] = {}  # by the id of the alert that they repeat
    defect_types: dict[str, int] = {}
    carry: Carry | None = None
    files: dict[str, FileMark] = {}
    label: str = ""  # of its last counter reading, which may give its lot only later
    is_past: bool = False  # while all its events have been loaded as history
    model_is_open: bool = False  # while all its events have been empty


NO_NOTES = Notes()


class LineState(Struct, frozen=True, gc=False):
    """Without `working`, the tracker goes on from the facts and the open alerts."""

    facts: Facts
    notes: Notes
    heard_s: float  # on the service's clock, when the last event of size above 0 was counted
    settings: int  # the fingerprint of those that it was last judged under
    working: bytes  # a TRACK record, or empty
    clock: Clock | None = None
    counters: Counters | None = None
