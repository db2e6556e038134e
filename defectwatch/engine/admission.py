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
    if (slots < 0).any():
        _start_new(lines, events, slots < 0, room)
        slots = lines.slots_of(events.lines)
    models = np.zeros(len(slots), np.int8)
    models[slots >= 0] = lines.models(slots[slots >= 0])
    fits = models[events.line] == events.model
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


def _start_new(lines: Lines, events: Events, is_new: NDArray[np.bool_], room: float) -> None:
    """A new line takes the model of its first event that its settings allow."""
    rows = np.flatnonzero(is_new[events.line])
    _, firsts = np.unique(events.line[rows] * 4 + events.model[rows], return_index=True)
    models: dict[str, int] = {}
    for row in np.sort(rows[firsts]).tolist():
        name, model = events.lines[events.line[row]], int(events.model[row])
        has_room = len(models) < room or lines.is_named_in_settings(name)
        if name not in models and has_room and model in lines.profile_for(name).priors:
            models[name] = model
    added = lines.add(list(models))
    for slot, model in enumerate(models.values(), added.start):
        lines.start(slot, model, lines.profile(slot).priors[model])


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
