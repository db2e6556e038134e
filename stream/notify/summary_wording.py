"""Puts a shift's summary into words."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.reactions import Cause, Reaction
from defectwatch.analysis.reporting.document import Row
from defectwatch.analysis.summary import Summary
from defectwatch.units import format_number, format_rate, printable
from state.forms.delivery import Message

_LINES_TOLD = 5
_CAUSES_TOLD = 10
_NOTE_CHARS = 120


def summary_message(summary: Summary, calendar: Calendar, board_url: str | None) -> Message:
    def shown(ts: str | None, form: str) -> str:
        return f"{calendar.shown(datetime.fromisoformat(ts).timestamp()):{form}}" if ts else ""

    def clock(ts: str | None) -> str:
        return shown(ts, "%H:%M")

    def cause_line(cause: Cause) -> str:
        states = {"open": ", still open", "resolved": f", resolved {clock(cause.resolved_ts)}"}
        reactions = [*map(_reaction, cause.reactions[-2:]), "Nobody reacted." * cause.is_unattended]
        what = f"{cause.line}: {cause.rules[0]}{states.get(cause.state, '')}"
        when = shown(cause.ts, "Since %Y-%m-%d %H:%M," if cause.is_carried_over else "%H:%M")
        return " ".join([f"- {when} {what}.", *reactions]).strip()

    lines = [f"{clock(summary.start)} to {clock(summary.end)}, {summary.timezone}."]
    lines += [_total(row) for row in summary.totals] or ["Nothing was counted."]
    if summary.complete_from:
        lines.append(f"Counts from before {summary.complete_from} may be missing.")
    if summary.worst:
        lines += ["", "Worst lines:", *map(_worst_line, summary.worst[:_LINES_TOLD])]
    lines += ["", "Alerts:" if summary.causes else "No alerts."]
    lines += map(cause_line, summary.causes[:_CAUSES_TOLD])
    if summary.cause_count > _CAUSES_TOLD:
        lines.append(f"and {summary.cause_count - _CAUSES_TOLD:,} more: see the board")
    if board_url:
        place = urlencode({"view": "summary", "shift": summary.shift, "day": summary.day})
        lines += ["", f"{board_url.rstrip('/')}/#{place}"]
    title, body = printable(f"Summary of the {summary.name}"), "\n".join(map(printable, lines))
    return Message(f"summary {summary.end}", title, body, "info")


def _rate(rate: float, row: Row) -> str:
    return format_rate(rate, row["model"]) + " per unit" * bool(row["model"] == "gamma")


def _counts(row: Row) -> str:
    size = format_number(row["size"], 6)
    if row["model"] == "gamma":
        counts = f"{row['count']:,} defects in an exposure of {size}"
    else:
        counts = f"{row['count']:,} defective of {size}"
    return counts if row["rate"] is None else f"{_rate(row['rate'], row)} ({counts})"


def _total(row: Row) -> str:
    before = row["previous_rate"]
    then = "" if before is None else f"; the shift before had {_rate(before, row)}"
    return f"In all: {_counts(row)}{then}."


def _worst_line(row: Row) -> str:
    remarks: list[Any] = [
        row["limit"] and f"limit {format_rate(row['limit'], row['model'], digits=4)}",
        (row["excess"] or 0) >= 1 and f"{row['excess']:,.0f} more than usual",
        row["defect_type"] and f"commonest: {row['defect_type']}",
    ]
    return ", ".join([f"- {row['line']}: {_counts(row)}", *(each for each in remarks if each)])


def _reaction(reaction: Reaction) -> str:
    did = "Acknowledged" if reaction.action == "ack" else "Reset"
    why = reaction.why[:_NOTE_CHARS] + "…" * (len(reaction.why) > _NOTE_CHARS)
    return f"{did}{reaction.by and f' by {reaction.by}'}{why and f': {why}'}."
