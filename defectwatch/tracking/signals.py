"""Raising and resolving alerts, and telling which of them have one cause."""

import math

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of
from defectwatch.tracking.dtypes import (
    BAD_LOT,
    DRIFT,
    LIMIT,
    OUTLIER,
    SHIFT_DOWN,
    SHIFT_UP,
    STANDING_RULES,
    Outbox,
    Run,
    Signal,
    Track,
    Tuning,
)
from defectwatch.tracking.mixture import beta_of

_SHIFTS = 1 << SHIFT_UP | 1 << SHIFT_DOWN
NEARBY_EVENTS = 5
MIN_DEFECTS = 3  # fewer than this never raise an alarm, however early they come


@compiled
def is_on(tuning: Tuning, rule: int) -> bool:
    return bool(tuning.rules_on >> rule & 1)


@compiled
def missing_defects(track: Track) -> float:
    """How many were to be expected since the last one."""
    return float(track.clean * mean_of(beta_of(track), track.clean_a, track.clean_b))


@compiled
def rests_on_silence(track: Track, run: Run) -> bool:
    """Whether a dead camera, which may have died a defect or two into it, explains a better run."""
    is_all_clean = run.since_seq >= track.clean_seq
    return bool(track.clean > 0 and (is_all_clean or missing_defects(track) > 2))


@compiled
def blank(outbox: Outbox, rule: int) -> Signal:
    signal = outbox.signals[outbox.used]
    outbox.used += 1
    signal.rule = rule
    signal.resolved = signal.unconfirmed = signal.for_information = signal.after_reset = False
    signal.opened_seq = signal.since_seq = signal.cause_seq = 0
    signal.since_time_s = math.nan
    signal.rate_before = signal.rate_after = signal.defects_before = math.nan
    signal.after_lower = signal.after_upper = signal.rise_per_event = signal.event_s = math.nan
    for i in range(3):
        signal.events_to_limit[i] = math.nan
    signal.count = signal.size = 0.0
    return signal


@compiled
def inform(track: Track, outbox: Outbox, rule: int, since_seq: int, since_time_s: float) -> Signal:
    """Tell good news, which is no part of any cause."""
    signal = blank(outbox, rule)
    signal.for_information = True
    signal.opened_seq = signal.cause_seq = track.seq
    signal.since_seq, signal.since_time_s = since_seq, since_time_s
    return signal


@compiled
def _has_last_cause(track: Track, rule: int, direction: int, since_seq: int) -> bool:
    """Whether an alert tells more of the same story as the line's last ones."""
    if direction != track.cause_direction:
        return False
    events_since = track.seq - track.cause_last_seq - track.late_since_cause
    if rule == DRIFT:
        return bool(track.cause_rules & 1 << SHIFT_UP)
    if rule in (OUTLIER, BAD_LOT):
        still_over = rule == BAD_LOT and track.cause_rules & track.firing & 1 << LIMIT
        return bool(still_over or events_since <= 1)
    fires_again = rule < STANDING_RULES and track.cause_rules >> rule & 1
    if fires_again or since_seq > track.cause_last_seq:
        return False
    lasting = track.cause_rules & (track.firing | _SHIFTS)
    return bool(lasting or events_since <= NEARBY_EVENTS)


@compiled
def fire(
    track: Track, outbox: Outbox, rule: int, direction: int, since_seq: int, since_time_s: float
) -> Signal:
    """Raise an alert about a move up (direction 1) or down (-1). The caller adds the rates."""
    if not _has_last_cause(track, rule, direction, since_seq):
        track.cause_seq, track.cause_direction, track.cause_rules = track.seq, direction, 0
    track.cause_last_seq, track.late_since_cause = track.seq, 0
    track.cause_rules |= 1 << rule
    signal = blank(outbox, rule)
    signal.opened_seq, signal.cause_seq = track.seq, track.cause_seq
    signal.since_seq, signal.since_time_s = since_seq, since_time_s
    if rule == BAD_LOT and track.firing >> LIMIT & 1:
        signal.cause_seq = track.episodes[LIMIT].cause_seq  # whatever has happened since
    if rule < STANDING_RULES:
        track.firing |= 1 << rule
        episode = track.episodes[rule]
        episode.opened_seq, episode.cause_seq = track.seq, track.cause_seq
        episode.since_seq, episode.since_time_s = since_seq, since_time_s
    return signal


@compiled
def resolve(track: Track, outbox: Outbox, rule: int) -> Signal:
    track.firing &= ~(1 << rule)
    episode, signal = track.episodes[rule], blank(outbox, rule)
    signal.resolved = True
    signal.opened_seq, signal.cause_seq = episode.opened_seq, episode.cause_seq
    signal.since_seq, signal.since_time_s = episode.since_seq, episode.since_time_s
    return signal
