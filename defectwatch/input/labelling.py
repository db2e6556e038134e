"""Reads each row's product and tags."""

import numpy as np
from numpy.typing import NDArray

from defectwatch.input.columns import Columns
from defectwatch.input.fields import Fields
from defectwatch.labels import PRODUCT, label_of
from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.values import text_of


def read_labels(columns: Columns, fields: Fields) -> NDArray[np.object_] | None:
    paths = [(PRODUCT, path) for path in fields.product] + list(fields.tags.items())
    if not paths:
        return None
    combinations: list[dict[str, str]] = [{}]
    codes = np.zeros(columns.length, np.intp)
    for name, path in paths:
        texts, text_codes = columns.parse(path, text_of)
        pairs, codes = np.unique(codes * len(texts) + text_codes, return_inverse=True)
        combinations = [
            _with(combinations[pair // len(texts)], name, texts[pair % len(texts)] or "")
            for pair in pairs.tolist()
        ]
    return np.array(list(map(label_of, combinations)), object)[codes]


def _with(values: dict[str, str], name: str, text: str) -> dict[str, str]:
    """A long value is cut, as it is no reason to leave an event uncounted."""
    joined = "/".join(filter(None, (values.get(name), text)))
    return values | {name: joined[:MAX_NAME_CHARS]}
