"""All that the engine knows of one line, as it is handed out to be stored and handed back."""

from msgspec import Struct

from defectwatch.engine.carry import Carry
from defectwatch.records import Alert
from defectwatch.tracking import Facts


class Notes(Struct, frozen=True, omit_defaults=True):
    """The facts that change rarely."""

    open_alerts: tuple[Alert, ...] = ()
    defect_types: dict[str, int] = {}
    carry: Carry | None = None


NO_NOTES = Notes()


class LineState(Struct, frozen=True, gc=False):
    """Without `working`, the tracker goes on from the facts and the open alerts."""

    facts: Facts
    notes: Notes
    heard_s: float  # on the service's clock, when the last event of size above 0 was counted
    settings: int  # the fingerprint of those that it was last judged under
    working: bytes  # a TRACK record, or empty
