"""One value as text, whether it came from a message, a table's cell or the settings."""

import re
import unicodedata
from dataclasses import dataclass

from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.units import printable

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0{1,2}")


class Unreadable(ValueError):
    """A value cannot be used. The message reads on from the field's name."""

    def __init__(self, value: object, why: str) -> None:
        super().__init__(f"is {shown(value)}, {why}")


@dataclass(frozen=True)
class Nested:
    """An object or array where a single value was expected."""

    json: str


def shown(value: object) -> str:
    """A value as a reason quotes it: short, and on one line."""
    if value is None:
        return "empty"
    text = value.json if isinstance(value, Nested) else _spelled(value)
    text = printable(text if len(text) <= 60 else text[:57] + "...")
    return f'"{text}"' if isinstance(value, str) else text


def _spelled(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def text_of(value: object) -> str:
    """A single value as text, or "" if it is absent. 7, 7.0 and " 7" are all "7"."""
    if value is None:
        return ""
    if isinstance(value, Nested | tuple):
        raise Unreadable(value, "not a single value")
    text = _spelled(value).rstrip("\0").strip()  # a PLC pads its strings with NULs
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Unreadable(value, "not UTF-8; name a file's encoding with --encoding") from None
    return unicodedata.normalize("NFC", text.replace("\xa0", " "))


def name_of(value: object) -> str | None:
    text = text_of(value)
    if len(text) > MAX_NAME_CHARS:
        raise Unreadable(value, f"longer than {MAX_NAME_CHARS} characters")
    return text or None


def word_of(value: object) -> str:
    """The form in which values are compared with those listed in the settings."""
    word = unicodedata.normalize("NFKC", text_of(value)).casefold()
    return match[1] if (match := _WHOLE_WITH_POINT.fullmatch(word)) else word
