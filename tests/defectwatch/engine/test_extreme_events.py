"""No valid event may stop the engine, as the service would meet it again on every restart."""

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.controls import Reset
from defectwatch.engine.history import History
from defectwatch.engine.plant import Plant
from defectwatch.events import Tick
from defectwatch.records import Action, Alert, Estimate
from defectwatch.settings.load import parse_settings
from state.forms.lines import decode_states
from tests.harness.plant_data import read, stored_forms

counts = st.sampled_from([0, 0, 1, 3, 50, 10**6, 10**12]) | st.integers(0, 10**12)
exposures = st.sampled_from([1e-12, 0.1, 1, 1e12]) | st.floats(1e-12, 1e12)
times = st.sampled_from(["1970-01-01T00:00:00Z", "2199-12-31T23:59:59Z", 1_800_000_000, None])
lots = st.builds(lambda a, b: {"inspected": max(a, b), "defective": min(a, b)}, counts, counts)
items = st.sampled_from([{"result": "pass"}, {"result": "fail"}])
rates = st.builds(lambda k, t: {"defects": k, "exposure": t}, counts, exposures)

shared = {
    "limit": st.sampled_from([1e-9, 0.02, 0.999]),
    "level": st.sampled_from([0.5, 0.999999]),
    "track_changes": st.booleans(),
    "defects_per_false_alert": st.sampled_from([100, 1e6]),
    "prior": st.sampled_from([{"a": 1e-3, "b": 1e-3}, {"a": 1e6, "b": 1e9}]),
    "silent_after": st.just(0.5),
}
beta_only = {"false_reject_rate": st.sampled_from([1e-6, 0.4]), "escape_rate": st.just(0.5)}
gamma_only = {
    "false_calls": st.sampled_from(
        [{"a": 0.5, "b": 1e-6}, {"a": 0.02, "b": 1}, {"mean": 0.5, "sd": 1e-4}]
    ),
    "true_rate_prior": st.sampled_from(["approximate", {"a": 2, "b": 0.5}]),
}


def cases(events, only):
    runs = st.lists(
        st.tuples(events, times, st.sampled_from([1, 1, 5]), st.booleans()), max_size=12
    )
    return st.tuples(st.fixed_dictionaries({}, optional=shared | only), runs)


@given(cases(lots | items, beta_only) | cases(rates, gamma_only), st.text(min_size=1, max_size=9))
def test_every_record_is_finite_and_every_state_loads_again(case, text):
    table, runs = case
    settings = parse_settings({"defaults": table})
    plant, records = Plant(settings, every=3, history=History()), []
    for number, (fields, ts, repeats, resets) in enumerate(runs):
        event = {"line": f"<{text}>", "ts": ts, "defect_type": f"<{text}>", **fields}
        records += plant.apply(read([event] * repeats), float(number)).records
        records += plant.apply(Tick(now_s=number + 0.9, watching_since_s=0)).records
        if resets and number % 4 == 3 and len(plant.lines):
            reset = Reset(id="r", line=plant.lines.name(0), time_s=number, why=text)
            records += plant.apply(reset).records

    # NaN is encoded as null, which the types of the figures then refuse.
    records += plant.estimates()
    kind = list[Alert | Action | Estimate]
    assert msgspec.json.decode(msgspec.json.encode(records), type=kind) == records
    for record in records:
        if current := getattr(record, "current", None):
            assert 0 <= current.lower <= current.upper
        assert " nan" not in getattr(record, "message", "")

    states = stored_forms(plant)
    loaded = Plant(settings)
    loaded.load(decode_states(states))
    assert loaded.estimates() == plant.estimates()
    loaded.lines.mark_changed(np.arange(len(states)))
    assert stored_forms(loaded) == states
