"""A cause's repeats are folded, and its acknowledgement covers what follows from it."""

import tomllib

import msgspec

from defectwatch.controls import Ack, Reset
from defectwatch.engine.causes import MAX_ONE_OFFS_OPEN
from defectwatch.engine.plant import Plant
from defectwatch.events import Tick
from defectwatch.settings.load import parse_settings
from state.forms.lines import decode_states
from tests.harness.plant_data import SETTINGS, make_events, read, stored_forms


def lots(*defective):
    return read([{"line": "a", "inspected": 1000, "defective": k} for k in defective])


def steady_plant(settings=SETTINGS):
    plant = Plant(settings)
    plant.apply(lots(*[5] * 100), 0.0)
    return plant


def open_alerts(plant):
    return plant.lines.notes(0).open_alerts


def acknowledge(plant, alert, by="QA", why="", **more):
    ack = Ack(id=by + why, line="a", episode=alert.episode, time_s=0, by=by, why=why, **more)
    (action,) = plant.apply(ack).records
    return action


def test_each_bad_lot_is_a_record_and_they_are_one_open_entry():
    plant = steady_plant()
    first, *later = [a for a in plant.apply(lots(*[100] * 500)).records if a.rule == "bad_lot"]
    assert [alert.repeat_of for alert in (first, *later)] == [None] + [first.id] * 499
    (entry,) = [alert for alert in open_alerts(plant) if alert.rule == "bad_lot"]
    assert (entry.id, entry.repeats.count, entry.repeats.seq) == (first.id, 499, 600)


def test_records_are_the_same_in_any_batches_and_through_restarts():
    events, records, states = make_events(6000, lines=4), [], {}
    for start in range(0, len(events), 97):
        plant = Plant(SETTINGS)
        plant.load(decode_states(states))
        records += plant.apply(read(events[start : start + 97])).records
        states |= stored_forms(plant)
    assert any(record.repeat_of for record in records)
    assert records == Plant(SETTINGS).apply(read(events)).records


def test_one_acknowledgement_covers_the_cause_and_its_later_lots_until_a_reset():
    plant = steady_plant()
    fired = plant.apply(lots(*[100] * 5)).records
    action = acknowledge(plant, fired[0], why="nozzle")
    assert {alert.cause for alert in fired} == {action.cause}
    (later,) = plant.apply(lots(100)).records
    assert later.ack.why == "nozzle"
    assert {a.rule: a.ack.why for a in open_alerts(plant)} == {"limit": "nozzle", "warn": "nozzle"}
    plant.apply(Reset(id="r", line="a", time_s=0))
    assert not any(alert.ack for alert in plant.apply(lots(100, 100)).records)


def test_what_is_graver_is_new_and_the_next_note_adds_to_the_first():
    plant = steady_plant()
    rise = plant.apply(lots(*[24] * 3)).records[-1]
    acknowledge(plant, rise, "early", "watching")
    plant.apply(lots(*[24] * 8))
    (limit,) = [alert for alert in open_alerts(plant) if alert.rule == "limit"]
    assert (limit.cause, limit.ack) == (rise.cause, None)
    acknowledge(plant, limit, "late", "stopping")
    ack = open_alerts(plant)[-1].ack
    assert [(a.by, a.why) for a in (*ack.earlier, ack)] == [
        ("early", "watching"),
        ("late", "stopping"),
    ]


def test_a_silence_between_bad_lots_does_not_make_the_next_one_new():
    text = '[defaults]\nlimit = "2%"\nsilent_after = "1h"\nrules_off = ["limit", "outlier"]'
    plant = steady_plant(parse_settings(tomllib.loads(text)))
    first = plant.apply(lots(100), 0.0).records[0]
    acknowledge(plant, first)
    assert [a.rule for a in plant.apply(Tick(now_s=7200, watching_since_s=0), 7200).records] == [
        "silent"
    ]
    (later,) = [a for a in plant.apply(lots(100), 7200).records if a.rule == "bad_lot"]
    assert (later.repeat_of, later.ack.by) == (first.id, "QA")


def test_the_cap_on_open_alerts_folds_them_and_keeps_the_one_that_has_waited_longest():
    plant = steady_plant()
    fired = plant.apply(lots(*([100] + [5] * 40) * 30)).records
    fired = [alert for alert in fired if alert.rule == "bad_lot"]
    entries = [alert for alert in open_alerts(plant) if alert.rule == "bad_lot"]
    assert len(open_alerts(plant)) == MAX_ONE_OFFS_OPEN
    assert (entries[0].id, entries[-1].id) == (fired[0].id, fired[-1].id)
    assert sum(1 + (a.repeats.count if a.repeats else 0) for a in entries) == len(fired) == 30


def test_an_acknowledgement_as_the_last_release_wrote_it_covers_the_cause():
    plant = steady_plant()
    episode = plant.apply(lots(*[100] * 5)).records[-1].repeat_of
    written = {"type": "ack", "id": "k", "line": "a", "episode": episode, "time_s": 0, "by": "QA"}
    plant.apply(msgspec.convert(written, Ack))
    assert {alert.ack.by for alert in open_alerts(plant)} == {"QA"}
