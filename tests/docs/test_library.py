"""Runs the examples in docs/library.md."""

import doctest
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from stream.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
COMMANDS = dict(re.findall(r"^\$ defectwatch (.*)\n((?:[^$`].*\n)+)", PAGE, re.MULTILINE))


@pytest.mark.parametrize("arguments", COMMANDS)
def test_a_command_prints_what_the_page_shows(arguments):
    assert CliRunner().invoke(main, arguments).output == COMMANDS[arguments]


def test_no_command_is_overlooked():
    assert len(COMMANDS) == PAGE.count("\n$ ") > 0


def test_the_python_examples():
    examples = doctest.DocTestParser().get_doctest(PAGE.replace("```", ""), {}, "library.md", "", 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted > 0
    assert result.failed == 0
