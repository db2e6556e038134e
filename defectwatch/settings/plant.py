"""The `[plant]` table: what holds for the whole site."""

from zoneinfo import ZoneInfo

from msgspec import Struct


class PlantSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    timezone: str | None = None  # UTC if unset

    def __post_init__(self) -> None:
        check_timezone(self.timezone)


def check_timezone(name: str | None) -> None:
    try:
        if name is not None:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f'timezone must be a name such as "Europe/Berlin" or "UTC"; it is {name!r}'
        ) from None
