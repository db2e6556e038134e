"""Suggested settings, tried on the engine with data that they were not made from."""

import tomllib
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch import Plant, parse_settings
from defectwatch.analysis.calendar import ALL_TIME
from defectwatch.analysis.suggest import suggest
from defectwatch.analysis.suggesting.history import history_of
from defectwatch.errors import ReportError
from defectwatch.events import BETA, GAMMA, Events
from defectwatch.labels import label_of
from defectwatch.settings.lookup import LineSettingsLookup, prior_for
from defectwatch.tallies.in_memory import TalliesInMemory

WEEK_S, START_S = 7 * 86_400, 1_767_571_200


class Process(NamedTuple):
    size: float
    rate: float
    lots_a_week: int
    variation: float = 0.0
    model: int = BETA
    is_lognormal: bool = True


def events_of(name, counts, sizes, times_s, model=BETA, labels=None):
    counts, sizes, times_s = (
        np.array(each, float) for each in np.broadcast_arrays(counts, sizes, times_s)
    )
    length = len(counts)
    return Events(
        lines=[name],
        line=np.zeros(length, np.intp),
        model=np.full(length, model, np.int8),
        count=counts,
        size=sizes,
        time_s=times_s,
        row=np.arange(length),
        label=labels,
    )


def made(rng, name, process, weeks, *, faulty=False, first_week=0):
    """The faults are a long one, a short grave one, a dead camera, and a slip of the hand."""
    size, rate, lots_a_week, variation, model, is_lognormal = process
    length = round(weeks * lots_a_week)
    rates, share = np.full(length, rate), np.arange(length) / length
    if variation and is_lognormal:
        variance = np.log1p(variation**2)
        rates *= rng.lognormal(-variance / 2, variance**0.5, length)
    elif variation:
        rates *= rng.gamma(variation**-2, variation**2, length)
    if faulty:
        for start, end, times in [(0.1, 0.22, 3), (0.5, 0.52, 10), (0.7, 0.75, 0)]:
            rates[(start <= share) & (share < end)] *= times
        rates[int(0.9 * length)] = 40 * rate
    sizes = size * rng.uniform(0.6, 1.4, length)
    if model == BETA:
        sizes = np.maximum(sizes.round(), 1).astype(int)
    counts = rng.binomial(sizes, rates.clip(0, 1)) if model == BETA else rng.poisson(sizes * rates)
    return events_of(name, counts, sizes, START_S + (first_week + share * weeks) * WEEK_S, model)


def suggested(runs, false_alerts=1, present=None):
    tallies = TalliesInMemory(1000)
    for events in runs:
        tallies.add(events)
    text = suggest(history_of(tallies, ALL_TIME), parse_settings(present or {}), false_alerts)
    return parse_settings(tomllib.loads(text)), text


MIXED = [
    Process(1, 0.03, 6000),
    Process(50, 0.02, 600),
    Process(400, 0.015, 170, 0.25),
    Process(8000, 0.02, 21, 0.8),
    Process(12.5, 0.4, 170, 0.5, GAMMA),
    Process(100, 2.5, 21, 0, GAMMA),
]
# Each plant's lines, and the false alerts a week that it asks for.
PLANTS = {
    "items": ([Process(1, 0.05, 5000)] * 4, 2),
    "small lots": ([Process(50, 0.02, 1000), Process(100, 0.01, 1000, 0.5)] * 4, 2),
    "large steady lots": ([Process(20_000, 0.02, 170)] * 8, 3),
    "shift reports": ([Process(8000, 0.025, 21, 1, is_lognormal=False)] * 9, 1),
    "exposure": ([Process(12.5, 0.4, 170, 0.5, GAMMA), Process(3, 9, 170, 0, GAMMA)] * 4, 4),
    "mixed": (MIXED * 2, 5),
}


def trial(plant_name, seed, expected_alerts=150):
    """False alerts over those asked for, and each line's share of events over its limit."""
    (processes, wanted), rng = PLANTS[plant_name], np.random.default_rng(seed)
    lines = {f"line-{number}": process for number, process in enumerate(processes)}
    past = [made(rng, name, process, 13, faulty=True) for name, process in lines.items()]
    settings, _ = suggested(past, wanted)
    plant, causes, over_limit = Plant(settings), set(), []
    for name, process in lines.items():
        plant.apply(made(rng, name, process, 13))
        fresh = made(rng, name, process, expected_alerts / wanted, first_week=13)
        alerts = plant.apply(fresh).records
        causes |= {a.cause for a in alerts if a.state == "firing" and not a.for_information}
        ends = {a.episode: a.seq for a in alerts if a.state == "resolved"}
        opened = [a for a in alerts if a.rule == "limit" and a.state == "firing"]
        last = 13 * process.lots_a_week + len(fresh)
        over_limit.append(sum(ends.get(a.episode, last) - a.seq for a in opened) / len(fresh))
    return len(causes) / expected_alerts, over_limit


@pytest.mark.parametrize("plant", PLANTS)
def test_fresh_data_gives_about_the_false_alerts_asked_for_and_stays_under_its_limits(plant):
    ratio, over_limit = trial(plant, seed=901)
    assert 2 / 3 < ratio < 3 / 2
    assert max(over_limit) < 0.01


@pytest.mark.parametrize("process", MIXED)
def test_faults_in_the_history_hardly_move_the_limit(process):
    rng = np.random.default_rng(902)
    past = [made(rng, f"{n}", process, 26, faulty=True) for n in range(5)]
    plain = np.mean([events.count.sum() / events.size.sum() for events in past])
    settings, text = suggested(past)
    assert plain > 1.3 * process.rate
    limits = [table["limit"] for table in settings.lines.values()]
    assert np.median(limits) == pytest.approx(2 * process.rate, rel=0.12)
    assert text.count("Left out as unusual") == 5


def test_healthy_history_is_kept_whole_and_only_lots_that_vary_lose_bad_lot():
    rng = np.random.default_rng(903)
    settings, text = suggested([made(rng, f"{n}", each, 13) for n, each in enumerate(MIXED)])
    assert "Left out" not in text
    off = [table.get("rules_off") for table in settings.lines.values()]
    assert off[:2] + off[3:] == [None, None, ["bad_lot"], ["bad_lot"], None]


@pytest.mark.parametrize("lots", [5, 12, 40])
@pytest.mark.parametrize("process", [Process(100, 0.002, 21), MIXED[3], MIXED[4]])
def test_a_line_with_little_history_is_seldom_given_a_limit_under_its_rate(process, lots):
    rng = np.random.default_rng(904)
    weeks = lots / process.lots_a_week
    settings, _ = suggested([made(rng, f"{n}", process, weeks) for n in range(60)], 100)
    assert sum(table["limit"] < 1.2 * process.rate for table in settings.lines.values()) <= 1


def test_lines_that_tell_little():
    hours_s = START_S + 3600 * np.arange(100)
    settings, text = suggested(
        [
            events_of("clean", 0, 1000, hours_s),
            events_of("new", [3], 1000, hours_s[-1]),
            events_of("scrap", 10, 10, hours_s),
        ]
    )
    assert 3 / 100_000 < settings.lines["clean"]["limit"] < 5 / 100_000
    assert "provisional" in text
    assert ["prior" in table for table in settings.lines.values()] == [False] * 3
    assert settings.lines["new"] == settings.lines["scrap"] == {}
    assert "the history has no defects" in suggested([events_of("a", 0, 9, hours_s)])[1]
    with pytest.raises(ReportError, match="no counts"):
        suggested([])


def test_without_times_there_are_limits_but_no_sensitivity():
    settings, text = suggested([events_of("a", [4, 6] * 50, 500, np.nan)])
    assert (settings.defaults, settings.lines["a"]["limit"]) == ({}, 0.02)
    assert "any faults are in that rate" in text


def test_the_pace_is_not_misled_by_a_wrong_clock_or_a_line_that_came_late():
    hours_s = START_S + 3600 * np.arange(4 * 168)
    runs = [events_of("a", 1, 50, [86_400, *hours_s]), events_of("b", 2, 50, hours_s[-168:])]
    settings, _ = suggested(runs, 0.5)
    assert settings.defaults["defects_per_false_alert"] == 1000  # 3 * 168 / 0.5
    settings, text = suggested(runs, 50)
    assert settings.defaults["defects_per_false_alert"] == 100
    assert "about 5 false alerts a week" in text


def test_a_change_at_the_end_is_pointed_out():
    counts = [10] * 300 + [2] * 40
    settings, text = suggested([events_of("a", counts, 500, START_S + 3600 * np.arange(340))])
    assert settings.lines["a"]["limit"] == 0.04
    assert "If it has changed for good" in text


def test_the_limit_has_room_for_the_worst_regular_product():
    is_hard = np.arange(1000) % 100 < 15
    labels = np.array([label_of({"product": "lid\n[x]" if x else "cup"}) for x in is_hard], object)
    counts = np.random.default_rng(905).binomial(1000, np.where(is_hard, 0.05, 0.01))
    hours_s = START_S + 3600 * np.arange(1000)
    settings, _ = suggested([events_of("a", counts, 1000, hours_s, labels=labels)])
    assert settings.lines["a"]["limit"] == pytest.approx(0.1, rel=0.11)


def test_the_present_settings_are_allowed_for():
    present = {"limit": 0.5, "warn": 0.1, "false_reject_rate": 0.01, "defects_per_false_alert": 900}
    events = events_of("a", 20, 1000, START_S + 3600 * np.arange(500))
    settings, _ = suggested([events], present={"lines": {"*": present}})
    its = settings.lines["a"]
    assert (its["limit"], its["warn"]) == (0.031, 0.025)
    assert its["defects_per_false_alert"] == settings.defaults["defects_per_false_alert"]


@given(
    st.lists(
        st.text(
            st.characters(min_codepoint=1, codec="utf-8") | st.sampled_from('*?[]!."\\#\n\x7f'),
            min_size=1,
        ),
        min_size=1,
        max_size=4,
        unique=True,
    )
)
def test_any_name_gets_its_own_settings_and_no_other_line_does(names):
    hours_s = START_S + 3600 * np.arange(100)
    settings, _ = suggested(
        [events_of(name, 1, 100 * 10**n, hours_s) for n, name in enumerate(names)]
    )
    lookup = LineSettingsLookup(settings)
    assert [lookup(name).limit for name in names] == pytest.approx(
        [0.02, 2e-3, 2e-4, 2e-5][: len(names)]
    )
    assert lookup("another line").limit is None


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.sampled_from([1, 2, 50, 1e6, 1e15])), min_size=1, max_size=30
    ),
    st.sampled_from([(BETA, 1), (GAMMA, 1), (GAMMA, 1e-12)]),
    st.sampled_from([1, 3600, 40 * 86_400]),
)
@pytest.mark.filterwarnings("error")
def test_any_history_gives_settings_that_fit_its_line(lots, kind, step_s):
    (shares, sizes), (model, scale) = np.array(lots).T, kind
    times_s = START_S + step_s * np.arange(len(lots))
    events = events_of("a", (shares * sizes).round(), sizes * scale, times_s, model)
    settings, _ = suggested([events], 1000)
    assert prior_for(LineSettingsLookup(settings)("a"), "beta" if model == BETA else "gamma")[0] > 0
