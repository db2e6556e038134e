"""Puts notices into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from defectwatch.units import format_duration, printable
from state.forms.delivery import Message
from stream.notify.merging import KINDS, Notice

_SENTENCES_SHOWN = 10


@dataclass
class Wording:
    board_url: str | None = None
    delay_s: float = 0  # for how long its alerts have gone unacknowledged

    def message(self, notice: Notice) -> Message:
        lead = notice.alerts[0]
        body = _listed([printable(alert.message) for alert in notice.alerts])
        if lead.state == "resolved":
            title = f"{lead.line}: {lead.rule} resolved{', unconfirmed' * lead.unconfirmed}"
        else:
            title = f"{lead.line}: {lead.rule} alert{self._unacknowledged()}"
            body += f"\nAlert id: {lead.id}"
        return Message(notice.id, printable(title), body + self._link({lead.line}), notice.kind)

    def digest(self, notices: Sequence[Notice]) -> Message:
        """Many messages as one, for when there are more than the route allows."""
        lines = {notice.alerts[0].line for notice in notices}
        # Only each line's latest word on a rule, so that no all-clear stands above a new alert.
        latest = {(notice.alerts[0].line, notice.alerts[0].rule): notice for notice in notices}
        ordered = sorted(latest.values(), key=lambda notice: KINDS.index(notice.kind))
        where = f"{len(lines)} line{'s' * (len(lines) > 1)}"
        title = f"{len(notices)} alerts and all-clears on {where}{self._unacknowledged()}"
        body = _listed([printable(notice.alerts[0].message) for notice in ordered])
        return Message(f"digest {notices[0].id}", title, body + self._link(lines), ordered[0].kind)

    def _unacknowledged(self) -> str:
        return f", unacknowledged for {format_duration(self.delay_s)}" if self.delay_s else ""

    def _link(self, lines: set[str]) -> str:
        """To the line's page, or to the overview if there are several."""
        if not self.board_url:
            return ""
        # Dots too, as mail programs leave a last one out of a link.
        place = f"#line={quote(min(lines), safe='').replace('.', '%2E')}" * (len(lines) == 1)
        return f"\n{self.board_url.rstrip('/')}/{place}"


def _listed(sentences: list[str]) -> str:
    more = len(sentences) - _SENTENCES_SHOWN
    rest = [f"and {more} more: see the board"] if more > 0 else []
    return "\n".join(sentences[:_SENTENCES_SHOWN] + rest)
