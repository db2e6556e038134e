"""Settings that suit a plant's history: limits, priors and the sensitivity."""

from fnmatch import fnmatchcase

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.suggesting.history import History
from defectwatch.analysis.suggesting.lines import LineAdvice, Setting, advise
from defectwatch.analysis.suggesting.sensitivity import LEAST, MOST, HealthyLine, sensitivity_for
from defectwatch.analysis.suggesting.writing import comment, entry, line_table
from defectwatch.errors import ReportError
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineSettingsLookup
from defectwatch.units import format_number

_SENSITIVITY = "defects_per_false_alert"
_FEW_WEEKS = 2
_LEAST_WEEKS = 0.5 / 7


def suggest(history: History, settings: Settings, false_alerts_a_week: float) -> str:
    """As TOML. `settings` are the present ones, whose other keys are taken to stay."""
    if not history.lines:
        raise ReportError("there are no counts to suggest settings from")
    present = LineSettingsLookup(settings)
    advice = [advise(line, present(line.name), history.products) for line in history.lines]
    sensitivity = _sensitivity(history, advice, present, false_alerts_a_week)
    heading = "Suggested from a history without times."
    if history.span_s:
        first, last = map(Calendar(settings.plant).day_at, history.span_s)
        heading = f"Suggested from the history of {first} to {last}."
    tables = [
        [comment(heading), comment("A limit that a customer or a standard sets comes first.")],
        ["[defaults]", entry(sensitivity)],
    ]
    overriding = [key for key, table in settings.lines.items() if _SENSITIVITY in table]
    for each in advice:
        tables.append(line_table(each))
        name = each.history.name
        if sensitivity.value and any(key == name or fnmatchcase(name, key) for key in overriding):
            tables[-1].append(entry(sensitivity._replace(reason="in place of its own")))
    return "\n\n".join(map("\n".join, tables)) + "\n"


def _sensitivity(
    history: History, advice: list[LineAdvice], present: LineSettingsLookup, wanted: float
) -> Setting:
    if history.weeks < _LEAST_WEEKS:
        return Setting(_SENSITIVITY, None, "that takes a history of days, with times")
    lines = [
        HealthyLine(
            line.model,
            each.usual,
            float(line.cells.size.sum()) / each.usual.lot_size / line.weeks,
            each.laid_over(present(line.name)),
        )
        for each in advice
        if (line := each.history).weeks and each.usual.rate
    ]
    if not lines:
        return Setting(_SENSITIVITY, None, "the history has no defects")
    setting, expected = sensitivity_for(lines, wanted)
    number = format_number(expected if setting in (LEAST, MOST) else wanted)
    reason = f"about {number} false alert{'s' * (number != '1')} a week from all lines together"
    if setting in (LEAST, MOST):
        reason += f", as the setting goes no {'lower' if setting == LEAST else 'higher'}"
    if history.weeks < _FEW_WEEKS:
        reason += ", at the pace of this short history"
    return Setting(_SENSITIVITY, setting, reason)
