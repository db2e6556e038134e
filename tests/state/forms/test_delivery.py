import msgspec

from defectwatch.engine.plant import Plant
from state.forms.delivery import Queued, decode_queued, encode
from tests.harness.plant_data import SETTINGS, read


def test_a_queue_entry_of_either_format_is_read():
    alert = Plant(SETTINGS).apply(read([{"line": "a", "result": "fail"}] * 10)).records[0]
    assert decode_queued(msgspec.json.encode(alert)) == Queued(alert, 0)
    assert decode_queued(encode(Queued(alert, 5.0))) == Queued(alert, 5.0)
