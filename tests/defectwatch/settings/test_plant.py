import pytest

from defectwatch.errors import SettingsError
from defectwatch.settings.load import parse_settings


def plant(**table):
    return parse_settings({"plant": table}).plant


def test_shifts_are_in_the_order_of_the_day_and_may_run_over_midnight():
    shifts = {"night": "22:00-06:00", "late": "14:15 - 22:00", "early": "6:00-14:15"}
    assert plant(shifts=shifts).shift_hours() == [
        (360, 855, "early"),
        (855, 1320, "late"),
        (1320, 1800, "night"),
    ]
    assert plant(shifts={"all": "07:00-07:00"}).shift_hours() == [(420, 1860, "all")]
    assert plant(shifts={"a": "16:00-24:00"}).shift_hours() == [(960, 1440, "a")]


@pytest.mark.parametrize(
    ("days", "numbers"),
    [("mon-fri", {0, 1, 2, 3, 4}), ("Sun-Tue", {6, 0, 1}), ("mon, wed,fri-sat", {0, 2, 4, 5})],
)
def test_working_days(days, numbers):
    assert plant(days=days).weekdays() == numbers


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"shifts": {"a": "6-14"}}, 'shifts.a must be like "06:00-14:00"'),
        ({"shifts": {"a": "06:00-25:00"}}, "must be like"),
        ({"shifts": {"a": "06:10-14:00"}}, "quarter hour"),
        ({"shifts": {"a": "06:00-14:15", "b": "14:00-22:00"}}, "'a' and 'b' overlap"),
        ({"shifts": {"a": "06:00-14:00", "b": "22:00-06:15"}}, "'b' and 'a' overlap"),
        ({"shifts": {"last": "06:00-14:00"}}, "another name"),
        ({"shifts": {"": "06:00-14:00"}}, "a name must have"),
        ({"days": "weekdays"}, "mon, tue, wed"),
        ({"days": ""}, "days must be like"),
    ],
)
def test_impossible_shifts_and_days_are_refused(table, said):
    with pytest.raises(SettingsError, match=f"^plant: .*{said}"):
        plant(**table)
