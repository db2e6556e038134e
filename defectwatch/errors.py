"""Errors whose message is written for the user."""


class DefectwatchError(Exception):
    """Something the user can mend. Commands print the message and exit with status 2."""


class SettingsError(DefectwatchError, ValueError):
    """A setting is unknown or impossible. The message names its key."""


class ReportError(DefectwatchError, ValueError):
    """A report cannot be made as it was asked for. The message says what can be asked."""
