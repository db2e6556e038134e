"""Timelines of alerts, and the messages that they call for."""

import pytest

from defectwatch.engine.plant import Plant
from defectwatch.records import Alert
from stream.notify.merging import Escalation, Handled, plan
from stream.notify.wording import Wording
from tests.harness.plant_data import SETTINGS, read


def alert(rule, seq, state="firing", cause="jump", line="a"):
    return Alert(
        id=f"{line}{rule}{state}{seq}",
        episode="",
        cause=line + cause,
        line=line,
        rule=rule,
        state=state,
        seq=seq,
        since_seq=seq,
        ts=None,
        since_ts=None,
        current=None,
        message=f"{line} {rule} {state}",
    )


def titles(*rounds, all_clears=True):
    """Each round is the alerts that are waiting when the notifier looks."""
    handled, found = [], []
    for waiting in rounds:
        found += [Wording().message(n).title for n in plan(handled, waiting, lambda _: all_clears)]
        handled += map(Handled.of, waiting)
    return found


def test_the_rules_that_one_jump_trips_are_one_message_led_by_the_gravest():
    (notice,) = plan([], [alert("shift_up", 10), alert("warn", 12), alert("limit", 15)], bool)
    notice = Wording().message(notice)
    assert (notice.title, notice.kind) == ("a: limit alert", "failure")
    assert notice.body.splitlines()[:3] == ["a limit firing", "a warn firing", "a shift_up firing"]


def test_a_cause_is_told_again_only_when_it_goes_on_to_cross_the_limit():
    rounds = [
        [alert(rule, seq)] for seq, rule in enumerate(["shift_up", "warn", "limit", "bad_lot"])
    ]
    assert titles(*rounds) == ["a: shift_up alert", "a: limit alert"]


def test_there_is_one_all_clear_and_a_new_firing_after_it_is_news():
    timeline = (
        [alert("warn", 1), alert("limit", 2)],
        [alert("limit", 50, "resolved")],
        [alert("warn", 60, "resolved")],
        [alert("limit", 70)],
    )
    assert titles(*timeline) == ["a: limit alert", "a: limit resolved", "a: limit alert"]
    assert titles(*timeline, all_clears=False) == ["a: limit alert", "a: limit alert"]
    assert titles([a for waiting in timeline for a in waiting]) == titles(*timeline)


def test_a_record_that_comes_twice_is_told_once():
    both = [alert("silent", 1), alert("silent", 2, "resolved")]
    assert titles(both, both) == ["a: silent alert", "a: silent resolved"]


@pytest.mark.parametrize(("size", "defective"), [(50, 40), (1000, 200), (10_000, 900)])
def test_one_terrible_lot_between_good_ones_is_one_message(size, defective):
    good = [{"line": "a", "inspected": size, "defective": size // 200 + n % 2} for n in range(60)]
    terrible = {"line": "a", "inspected": size, "defective": defective}
    alerts = Plant(SETTINGS).apply(read([*good, terrible, *good])).records
    assert len(alerts) > 1
    assert len(titles(alerts)) == len(titles(*([a] for a in alerts if a.rule != "outlier"))) == 1


def test_a_dead_inspection_is_told_although_its_cause_first_looked_like_good_news():
    assert titles([alert("shift_down", 1)], [alert("no_defects", 2)])[-1] == "a: no_defects alert"


def test_a_drift_is_told_although_its_rise_has_been():
    assert titles([alert("shift_up", 1)], [alert("drift", 2)])[-1] == "a: drift alert"


def test_an_all_clear_that_overtook_its_alert_is_told_when_it_comes_again():
    fired, resolved = alert("limit", 1), alert("limit", 9, "resolved")
    assert titles([resolved], [fired, resolved]) == ["a: limit alert", "a: limit resolved"]


def test_what_was_told_and_has_been_acknowledged_does_not_stand_for_what_is_graver():
    def is_told(rule, *earlier, seen):
        handled = [Handled.of(alert(each, 1)) for each in earlier]
        return bool(plan(handled, [alert(rule, 9)], bool, Escalation({"ajump": seen})))

    assert not is_told("limit", "bad_lot", seen=None)
    assert is_told("limit", "bad_lot", seen="bad_lot")
    assert not is_told("limit", "shift_up", "bad_lot", seen="shift_up")


def test_an_alert_that_was_escalated_gets_its_all_clear_however_few_lots_it_lasted():
    handled = [Handled.of(alert(rule, 1)) for rule in ("bad_lot", "limit")]
    over = [alert("limit", 2, "resolved")]
    assert (len(plan(handled, over, bool)), len(plan(handled, over, bool, Escalation({})))) == (
        0,
        1,
    )


def test_a_digest_shows_each_lines_latest_word_with_the_gravest_first():
    waiting = [alert("limit", 1, line=f"l{n}") for n in range(30)]
    message = Wording().digest(plan([], [*waiting, alert("limit", 9, "resolved", line="l0")], bool))
    assert message.title == "31 alerts and all-clears on 30 lines"
    assert message.body.splitlines()[0] == "l1 limit firing"
    assert message.body.endswith("and 20 more: see the board")
