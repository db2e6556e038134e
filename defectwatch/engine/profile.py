"""What is worked out from a line's settings."""

import math

from defectwatch import tracking
from defectwatch.events import MODEL_NAMES
from defectwatch.settings.line import LineSettings
from defectwatch.settings.lookup import fingerprint, prior_for


class Profile:
    """One LineSettings, with what is worked out from it once for all lines that share it."""

    def __init__(self, settings: LineSettings) -> None:
        self.settings = settings
        self.tuning = tracking.tuning_of(settings)
        self.fingerprint = fingerprint(settings)
        is_watched = "silent" not in settings.rules_off
        self.silent_after_s = (is_watched and settings.silent_after) or math.inf
        self.priors: dict[int, tuple[float, float]] = {}
        self.objections: dict[int, str] = {}
        for code, model in MODEL_NAMES.items():
            try:
                self.priors[code] = prior_for(settings, model)
            except ValueError as error:
                self.objections[code] = str(error)
