"""An event's product and tags as one text, so that they take one column however many there are."""

from collections.abc import Mapping

import msgspec

PRODUCT = "product"
# What reports group by, besides the tags. No tag may have one of these names.
KEYS = ("line", "area", PRODUCT, "shift", "day", "week", "month", "defect_type")
MAX_TAGS = 8

_decode = msgspec.json.Decoder(dict[str, str]).decode


def label_of(values: Mapping[str, str | None]) -> str:
    """A JSON object of those that have a value, or "" if none has."""
    given = {name: value for name, value in values.items() if value}
    return msgspec.json.encode(given, order="sorted").decode() if given else ""


def values_of(label: str) -> dict[str, str]:
    return _decode(label) if label else {}
