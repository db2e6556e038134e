"""From messages to tallies, against plain sums."""

import random
from collections import Counter
from itertools import product

import pytest

from defectwatch.engine.plant import Plant
from defectwatch.errors import SettingsError
from defectwatch.labels import values_of
from defectwatch.settings.load import parse_settings
from defectwatch.tallies.in_memory import TalliesInMemory
from defectwatch.tallies.names import OTHER
from defectwatch.tallies.table import UNDATED
from tests.harness.plant_data import read

START_S = 1_798_761_600
LABELLED = {"product": "part", "tags": ["cavity"]}


def tallied(rows, mapping=LABELLED, at_once=10**6, max_new_values=2000):
    settings = parse_settings({"input": mapping})
    plant, source = Plant(settings), TalliesInMemory(max_new_values)
    outcomes = [
        plant.apply(read(rows[at : at + at_once], settings.input))
        for at in range(0, len(rows), at_once)
    ]
    for outcome in [*outcomes, plant.finish()]:
        for counted in outcome.counted:
            source.add(counted.events)
    return source


def sums(source, key, typed=False):
    """`key` takes a quarter, a line, a product, the tags and a defect type."""
    found = {}
    for part in source.read(typed=typed):
        for quarter, *ids, defects, size, _ in zip(*part, strict=True):
            line, product, tags, kind = (source.names.all[each].text for each in ids)
            its_key = key(quarter, line, product, values_of(tags), kind)
            before = found.get(its_key, (0, 0))
            found[its_key] = (before[0] + defects, before[1] + size)
    return found


@pytest.mark.parametrize("at_once", [7, 500, 10**6])
def test_tallies_are_the_plain_sums_however_the_events_are_split(at_once):
    rng = random.Random(5)
    rows = [
        {
            "line": rng.choice("abc"),
            "ts": START_S + rng.randrange(7200),
            "part": rng.choice(["M1", "M2", None]),
            "cavity": rng.choice([1, 2, None]),
            "inspected": 50,
            "defective": rng.randrange(4),
            "defect_type": rng.choice(["flash", "void"]),
        }
        for _ in range(1500)
    ]
    defects, sizes, typed = Counter(), Counter(), Counter()
    for row in rows:
        key = (row["ts"] // 900, row["line"], row["part"] or "", str(row["cavity"]))
        defects[key] += row["defective"]
        sizes[key] += 50
        typed[row["part"] or "", row["defect_type"]] += row["defective"]
    source = tallied(rows, at_once=at_once)
    found = sums(source, lambda q, line, part, tags, _: (q, line, part, str(tags.get("cavity"))))
    assert found == {key: (defects[key], sizes[key]) for key in sizes}
    found = sums(source, lambda _, __, part, tags, kind: (part, kind), typed=True)
    assert found == {key: (count, 0) for key, count in typed.items()}


def test_a_repeat_is_in_no_tally_and_a_row_without_a_time_is_undated():
    rows = [{"line": "a", "id": 1, "inspected": 10, "defective": 1}] * 2
    source = tallied(rows)
    assert sums(source, lambda quarter, *_: quarter) == {UNDATED: (1, 10)}
    assert source.span() is None


def test_each_row_of_a_panel_keeps_its_own_tags():
    rows = [
        {
            "line": "a",
            "ts": START_S,
            "board": board,
            "cavity": n,
            "result": "NG" if n == 2 else "OK",
        }
        for board in "xyz"
        for n in (1, 2)
    ]
    source = tallied(rows, LABELLED | {"panel": "board"}, at_once=3)
    assert sums(source, lambda *key: key[3]["cavity"]) == {"1": (0, 3), "2": (3, 3)}


@pytest.mark.parametrize("at_once", [1, 3, 100])
def test_counters_give_their_differences_to_the_product_that_was_read_with_them(at_once):
    readings = [
        ("M1", 100, 1),
        ("M1", 200, 3),
        ("M1", 300, None),
        ("M2", 400, 8),
        ("M2", 450, None),
    ]
    rows = [
        {"line": "a", "ts": START_S + 60 * n, "part": part, "inspected": size, "defective": count}
        for n, (part, size, count) in enumerate(readings)
    ]
    source = tallied(rows, LABELLED | {"cumulative": True}, at_once)
    assert sums(source, lambda *key: key[2]) == {"M1": (2, 200), "M2": (5, 150)}


def test_a_serial_number_as_a_tag_spoils_neither_the_totals_nor_the_other_tags():
    rows = [
        {"line": "a", "ts": START_S + 1000 * n, "serial": n, "cavity": n % 4, "result": "NG"}
        for n in range(4000)  # into a second month
    ]
    source = tallied(rows, {"tags": ["serial", "cavity"]}, at_once=333, max_new_values=50)
    assert sums(source, lambda *key: key[3]["cavity"]) == {str(n): (1000, 1000) for n in range(4)}
    by_serial = sums(source, lambda *key: key[3]["serial"])
    assert (len(by_serial), by_serial[OTHER]) == (101, (3900, 3900))


def test_nor_does_the_serial_number_of_a_board_with_many_positions():
    rows = [
        {"line": "a", "ts": START_S, "serial": n // 16, "position": n % 16, "result": "OK"}
        for n in range(1600)
    ]
    source = tallied(rows, {"tags": ["position", "serial"]}, at_once=100, max_new_values=50)
    assert sums(source, lambda *key: key[3]["position"]) == {str(n): (0, 100) for n in range(16)}


def test_combinations_of_tags_have_a_cap_too():
    rows = [
        {"line": "a", "ts": START_S, "x": x, "y": y, "z": z, "result": "OK"}
        for x, y, z in product(range(20), repeat=3)
    ]
    source = tallied(rows, {"tags": ["x", "y", "z"]}, max_new_values=20)
    found = sums(source, lambda *key: tuple(key[3].values()))
    assert sum(OTHER not in values for values in found) == 200
    assert (len(found) < 400, sum(size for _, size in found.values())) == (True, 8000)


@pytest.mark.parametrize("tags", [["Shift"], ["a,b"], {"month": "n"}, list("abcdefghi")])
def test_tags_that_a_report_could_not_show_are_refused(tags):
    with pytest.raises(SettingsError, match="tags"):
        parse_settings({"input": {"tags": tags}})
