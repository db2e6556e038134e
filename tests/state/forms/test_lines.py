import msgspec
import numpy as np
import pytest

from defectwatch.engine.plant import Plant
from defectwatch.events import BETA, GAMMA, Events
from defectwatch.settings.load import parse_settings
from state.forms import format_1
from state.forms.arrays import Chunks
from state.forms.lines import decode_states
from state.store import FORMAT
from tests.harness.plant_data import stored_forms

SETTINGS = parse_settings({"defaults": {"limit": "2%"}})
NAMES = [f"line-{n:03}" for n in range(200)]
KINDS = {  # model, the size of an event, how its rate varies, events
    "items": (BETA, 1, 0, 5000),
    "lots": (BETA, 200, 0, 60),
    "varying lots": (BETA, 400, 0.5, 60),
    "poisson": (GAMMA, 150.5, 0, 60),
}


def events(rng, kind, rate, share=1):
    model, size, variation, count = KINDS[kind]
    line = np.tile(np.arange(len(NAMES)), int(count * share))
    rates = rate * (rng.gamma(variation**-2, variation**2, len(line)) if variation else 1)
    rates = np.broadcast_to(rates, line.shape)
    found = rng.binomial(size, rates) if model == BETA else rng.poisson(rates * size)
    return Events(
        lines=NAMES,
        line=line,
        model=np.full(len(line), model, np.int8),
        count=found.astype(float),
        size=np.full(len(line), float(size)),
        time_s=np.full(len(line), np.nan),
        row=np.arange(len(line)),
    )


def taken_over_from_another_tracker(plant):
    stored = {}
    for name, data in stored_forms(plant).items():
        form = msgspec.msgpack.decode(data)
        form["layout"], form["state"]["working"] = 1, b"of a tracker that is not known"
        form["state"]["facts"]["a newer fact"] = 1
        stored[name] = msgspec.msgpack.encode(form)
    successor = Plant(SETTINGS)
    assert successor.load(decode_states(stored)).records == []
    return successor


def causes(records):
    return len({alert.cause for alert in records if alert.state == "firing"})


@pytest.mark.parametrize("kind", KINDS)
def test_another_tracker_goes_on_from_the_facts_with_no_more_false_alerts(kind):
    rng, plant = np.random.default_rng(41), Plant(SETTINGS)
    plant.apply(events(rng, kind, 0.01))
    successor = taken_over_from_another_tracker(plant)
    for old, new in zip(plant.estimates(), successor.estimates(), strict=True):
        assert (new.seq, new.total, new.firing) == (old.seq, old.total, old.firing)
        assert old.current.lower < new.current.mean < old.current.upper

    steady = events(rng, kind, 0.01, share=0.5)
    unbroken = causes(plant.apply(steady).records)
    assert causes(successor.apply(steady).records) <= unbroken + 2 * unbroken**0.5 + 1
    successor.apply(events(rng, kind, 0.08, share=0.5))
    assert all("limit" in estimate.firing for estimate in successor.estimates())


def test_an_open_alert_outlives_its_tracker_and_resolves_once():
    rng, plant = np.random.default_rng(42), Plant(SETTINGS)
    fired = {a.line: a for a in plant.apply(events(rng, "lots", 0.08)).records if a.rule == "limit"}
    successor = taken_over_from_another_tracker(plant)
    records = successor.apply(events(rng, "lots", 0.08, share=0.2)).records
    assert [alert for alert in records if alert.rule == "limit"] == []
    records = successor.apply(events(rng, "lots", 0.002)).records
    assert sorted(
        (a.line, a.state, a.episode, a.since_seq) for a in records if a.rule == "limit"
    ) == [(name, "resolved", fired[name].episode, fired[name].since_seq) for name in NAMES]


def test_a_format_1_line_keeps_its_open_panel_and_its_counters():
    track = np.zeros(1, format_1.TRACK)
    track["model"], track["seq"], track["size"] = BETA, 7, 700
    carry = [[1.0, 900, 9, 0, 0, 50, 1, 0, 5, 4], [2**63 + 1, 2, 1, 1.0, 8.0, -1.0], {"void": 1}]
    stored = msgspec.msgpack.encode([track.tobytes(), 3.0, "t:0", 9, {"carry": carry}])
    state = decode_states({"a": stored})["a"]
    assert (state.facts.seq, state.facts.size, state.heard_s) == (7, 700, 3)
    counters, panel, typed = state.counters, state.notes.carry.panel, state.notes.carry.typed
    assert (counters.size, counters.count, counters.size_step, counters.time_s) == (900, 9, 50, 5)
    assert (panel.id, panel.rows, panel.count, panel.size) == (2**63 + 1, 2, 1, 8)
    assert typed == {"void": 1}


def test_chunks_of_two_versions_are_read_by_field_name():
    old = np.dtype([("size", "<f8"), ("gone", "<f8"), ("count", "<f8")])
    new = np.dtype([("count", "<f8"), ("added", "<i8"), ("size", "<f8"), ("too", "<f8")])
    chunks = Chunks({1: old, FORMAT: new})
    stored = [np.array([(9, 5, 1)], old).tobytes(), chunks.encode(np.ones(1, new).tobytes())]
    assert np.frombuffer(chunks.decode(stored), new).tolist() == [(1, 0, 9, 0), (1, 1, 1, 1)]


def test_a_line_that_has_just_risen_is_no_more_fickle_under_another_tracker():
    rng, plant = np.random.default_rng(43), Plant(SETTINGS)
    plant.apply(events(rng, "varying lots", 0.01))
    plant.apply(events(rng, "varying lots", 0.03, share=0.1))
    successor, more = taken_over_from_another_tracker(plant), events(rng, "varying lots", 0.03)

    def good_news(records):
        return sum(a.rule == "shift_down" or a.state == "resolved" for a in records)

    unbroken = good_news(plant.apply(more).records)
    assert good_news(successor.apply(more).records) <= unbroken + 2 * unbroken**0.5 + 1


def test_no_defects_stays_open_under_another_tracker_until_a_defect_comes():
    rng, plant = np.random.default_rng(44), Plant(SETTINGS)
    plant.apply(events(rng, "lots", 0.01))
    plant.apply(events(rng, "lots", 0))
    successor = taken_over_from_another_tracker(plant)
    assert len(successor.lines.retune(np.arange(len(NAMES)))) == 0
    assert all(estimate.firing == ["no_defects"] for estimate in successor.estimates())
    successor.apply(events(rng, "lots", 0.01))
    assert all(estimate.firing == [] for estimate in successor.estimates())
