"""Decides which line each event counts for, starting new lines and turning away misfits."""

import numpy as np
from numpy.typing import NDArray

from defectwatch.engine.lines import Lines
from defectwatch.events import BETA, GAMMA, MODEL_NAMES, Events, Problem

_COUNTS = {BETA: "defectives among items", GAMMA: "defects per exposure"}


def admit(
    lines: Lines, events: Events, room: float
) -> tuple[Events, NDArray[np.intp], list[Problem]]:
    """The events that fit their line, the slot of each of `events.lines` or -1, and the rest.

    At most `room` new lines are started, besides those that the settings name exactly.
    """
    slots = lines.slots_of(events.lines)
    is_open = (slots < 0) | lines.have_open_model(slots)
    if is_open.any():
        _choose_models(lines, events, is_open, room)
        slots = lines.slots_of(events.lines)
    models = np.zeros(len(slots), np.int8)
    models[slots >= 0] = lines.models(slots[slots >= 0])
    fits = models[events.line] == events.model
    if not fits.all():
        fits |= _are_empty(events) & (slots[events.line] >= 0)
    problems = [
        Problem(row, _why_not(lines, events.lines[line], model))
        for row, line, model in zip(
            events.row[~fits].tolist(),
            events.line[~fits].tolist(),
            events.model[~fits].tolist(),
            strict=True,
        )
    ]
    return events.only(fits), slots, problems


def _are_empty(events: Events) -> NDArray[np.bool_]:
    """An empty event says nothing, not even what its line counts. A counter at 0 is not one."""
    return np.asarray((events.size == 0) & (events.count == 0) & (not events.cumulative))


def _choose_models(lines: Lines, events: Events, is_open: NDArray[np.bool_], room: float) -> None:
    """A line takes the model of its first event that is not empty and that its settings allow."""
    rows, is_empty = np.flatnonzero(is_open[events.line]), _are_empty(events)
    kinds = events.line[rows] * 8 + events.model[rows] * 2 + is_empty[rows]
    chosen: dict[str, tuple[int, bool]] = {}
    new: list[str] = []
    for row in np.sort(rows[np.unique(kinds, return_index=True)[1]]).tolist():
        name, model = events.lines[events.line[row]], int(events.model[row])
        if model not in lines.profile_for(name).priors:
            continue
        if name not in chosen and lines.slot_of(name) is None:
            if len(new) >= room and not lines.is_named_in_settings(name):
                continue
            new.append(name)
            chosen[name] = (model, bool(is_empty[row]))
        elif not is_empty[row] and chosen.get(name, (0, True))[1]:
            chosen[name] = (model, False)
    lines.add(new)
    slots = lines.slots_of(list(chosen)).tolist()
    for slot, (model, stays_open) in zip(slots, chosen.values(), strict=True):
        lines.start(slot, model, lines.profile(slot).priors[model])
        if stays_open != lines.notes(slot).model_is_open:
            lines.note(slot, model_is_open=stays_open)


def _why_not(lines: Lines, name: str, model: int) -> str:
    objection = lines.profile_for(name).objections.get(model)
    wrong = f"wrong model: the event counts {_COUNTS[model]} ({MODEL_NAMES[model]})"
    if objection:
        return f"{wrong}, but in the settings of line {name!r} {objection}"
    if lines.slot_of(name) is not None:
        other = BETA if model == GAMMA else GAMMA
        return (
            f"{wrong}, but line {name!r} counts {_COUNTS[other]} ({MODEL_NAMES[other]}); "
            "to change that, set its `model` and reset it"
        )
    return (
        f"too many lines to start {name!r}: check that `line` does not hold a serial number, "
        "or raise `max_lines` under [service]"
    )
