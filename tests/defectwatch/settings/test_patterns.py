from fnmatch import fnmatchcase
from itertools import product

import pytest

from defectwatch.errors import SettingsError
from defectwatch.settings.load import parse_settings
from defectwatch.settings.patterns import name_matching


def test_a_common_name_is_found_just_where_there_is_one():
    patterns = ["a*", "*b", "a?", "?", "*a*b*", "[!a]*", "[ab][ab]b", "b*a", "a[", "[]a]b", "???*"]
    names = ["".join(letters) for n in range(6) for letters in product("ab[", repeat=n)]
    for pair in product(patterns, repeat=2):
        found = name_matching(*pair)
        fits = [all(fnmatchcase(name, p) for p in pair) for name in [found or "", *names]]
        assert fits[0] if found else not any(fits), pair


@pytest.mark.parametrize(
    "lines",
    [
        {"smt-*": {"limit": "1%"}, "smt-?": {"limit": "5%", "warn": "3%"}},
        {"smt-*": {"limit": "1%"}, "oven-*": {"warn": "3%"}},
        {"*": {"limit": "5%"}, "smt-*": {"warn": "3%"}},
        {"*coil*": {"limit": 1.5}, "smt-*": {"model": "beta"}},
    ],
)
def test_patterns_that_suit_every_line_pass(lines):
    assert parse_settings({"lines": lines}).lines.keys() == lines.keys()


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ({"smt-*": {"limit": "1%"}, "*-aoi": {"warn": "3%"}}, "'smt-aoi' gets both"),
        ({"smt-?": {"limit": "1%"}, "smt-[12]": {"warn": "3%"}}, r'"smt-\[12\]".warn'),
        ({"smt-?": {"limit": "1%"}, "smt-*": {"warn": "3%"}}, "'smt-x' gets both"),
        ({"smt-*": {"limit": "1%"}, "smt-1": {"warn": "3%"}}, '"smt-1".warn'),
    ],
)
def test_a_warning_above_the_limit_of_another_pattern_is_refused(lines, named):
    with pytest.raises(SettingsError, match=named):
        parse_settings({"lines": lines})
