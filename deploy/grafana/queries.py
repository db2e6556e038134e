"""PromQL about lines. Every worker exports every line, so each query takes the `max` of copies."""

from dataclasses import dataclass

from deploy.grafana.panels import in_words
from stream.web.line_series import STATUS_LEVELS

_COLOURS = {
    "ok": "green",
    "uncertain": "blue",
    "warn": "orange",
    "silent": "purple",
    "alert": "red",
}
_NO_LIMIT = -1  # the service calls such a line ok, which would read as praise
STATUS = in_words(
    {_NO_LIMIT: ("no limit", "text")}
    | {level: (status, _COLOURS[status]) for status, level in STATUS_LEVELS.items()}
)

# A Beta line's rate is a fraction, and a Gamma line's is per unit of exposure.
UNITS = {"beta": "percentunit", "gamma": "suffix:per unit"}


@dataclass(frozen=True)
class Lines:
    """The lines that `matchers` picks."""

    matchers: str

    def selector(self, metric: str, *matchers: str) -> str:
        return f"defectwatch_{metric}{{{', '.join([self.matchers, *matchers])}}}"

    def value(self, metric: str) -> str:
        return f"max by (line) ({self.selector(metric)})"

    def status(self) -> str:
        level, limit = self.value("line_status"), self.value("defect_rate_limit")
        return f"(({level} == {STATUS_LEVELS['ok']} unless {limit}) * 0 + {_NO_LIMIT} or {level})"

    def per_second(self, metric: str) -> str:
        return f"max by (line) (rate({self.selector(metric)}[$__rate_interval]))"

    def unacknowledged(self) -> str:
        return f"max by (line, rule) ({self.selector('alert_unacknowledged')})"

    def once_defective(self, metric: str) -> str:
        """Before its first defect, a line's mean and lower end say more of the prior than of it."""
        return f"{self.value(metric)} and {self.value('line_defects_total')} > 0"

    def below(self) -> str:
        """The upper end, for lines that have inspected something and found no defect yet."""
        return (
            f"{self.value('defect_rate_upper')} and {self.value('line_defects_total')} == 0"
            f" and {self.value('line_inspected_total')} > 0"
        )

    def of_model(self, model: str, expr: str) -> str:
        info = self.selector("line_info", f'model="{model}"')
        return f"({expr}) and on (line) {info}"
