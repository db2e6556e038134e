"""Runs the examples in the source's docstrings."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("defectwatch", "state", "stream")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def test_the_examples_are_found():
    assert {"defectwatch.inference.priors", "defectwatch.input.reader"} < set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples(name):
    result = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert result.attempted > 0
    assert result.failed == 0
