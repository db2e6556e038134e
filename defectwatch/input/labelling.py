"""Reads each row's product and tags."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from defectwatch.grouping import group_by
from defectwatch.input.columns import Columns
from defectwatch.input.fields import Fields
from defectwatch.labels import PRODUCT, label_of
from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.values import text_of


def read_labels(columns: Columns, fields: Fields) -> NDArray[np.object_] | None:
    paths = [(PRODUCT, path) for path in fields.product] + list(fields.tags.items())
    if not paths:
        return None
    parsed = [columns.parse(path, text_of) for _, path in paths]
    rows, combination = group_by([codes for _, codes in parsed])
    texts = [map(values.__getitem__, codes[rows].tolist()) for values, codes in parsed]
    names = tuple(name for name, _ in paths)
    labels = [_label(names, each) for each in zip(*texts, strict=True)]
    return np.array(labels, object)[combination]


@lru_cache(2**14)
def _label(names: tuple[str, ...], texts: tuple[str | None, ...]) -> str:
    """A long value is cut, as it is no reason to leave an event uncounted."""
    values: dict[str, str] = {}
    for name, text in zip(names, texts, strict=True):
        values[name] = "/".join(filter(None, (values.get(name), text)))[:MAX_NAME_CHARS]
    return label_of(values)
