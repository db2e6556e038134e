"""What people do to a line: reset it after a repair, and acknowledge its alerts."""

from defectwatch.controls import Ack, Reset
from defectwatch.engine import silence
from defectwatch.engine.causes import after_acknowledging
from defectwatch.engine.lines import Lines
from defectwatch.engine.signal_alerts import alerts_from_signals
from defectwatch.records import Acknowledgement, Action, Alert
from defectwatch.units import format_time


def reset(lines: Lines, slot: int, request: Reset) -> list[Alert | Action]:
    """Start from the settings' prior and model. Seq, recent ids and counter baselines stay."""
    action = _action(lines, slot, request, "reset")
    signals = lines.close(slot)
    resolved = alerts_from_signals(lines, signals, request.time_s)
    resolved += silence.resolve(lines, slot, action.seq, request.time_s, "the line was reset")
    lines.note_heard(slot, request.time_s)
    lines.note(slot, open_alerts=(), causes={}, defect_types={})

    priors = lines.profile(slot).priors
    model = int(lines.models(slot))
    if priors and model not in priors:
        (model,) = priors
        lines.note(slot, carry=None)
    lines.start(slot, model, priors.get(model, lines.prior(slot)))
    return [action, *resolved]


def ack(lines: Lines, slot: int, request: Ack) -> list[Action]:
    """A cause that is over still gets the note, in its history."""
    notes = lines.notes(slot)
    named = next((alert for alert in notes.open_alerts if alert.episode == request.episode), None)
    cause = named.cause if named else request.cause
    if cause:
        seen = Acknowledgement(request.by, request.why, format_time(request.time_s))
        notes = after_acknowledging(notes, cause, seen, request.saw)
        lines.note(slot, open_alerts=notes.open_alerts, causes=notes.causes)
    what = f"{named.rule + ' ' if named else ''}alert acknowledged"
    return [_action(lines, slot, request, what, cause)]


def _action(
    lines: Lines, slot: int, request: Reset | Ack, what: str, cause: str | None = None
) -> Action:
    who = f" by {request.by}" if request.by else ""
    why = f": {request.why}" if request.why else ""
    return Action(
        id=request.id,
        action="ack" if isinstance(request, Ack) else "reset",
        line=request.line,
        episode=request.episode if isinstance(request, Ack) else None,
        seq=int(lines.seqs(slot)),
        ts=format_time(request.time_s),
        by=request.by,
        why=request.why,
        message=f"{request.line}: {what}{who}{why}",
        cause=cause,
    )
