from tests.harness.worker import COMMAND
from tests.servers.process import wait_until
from tests.servers.service import LocalService


def test_it_opens_on_history_in_every_range_and_a_fault_follows():
    with LocalService(*COMMAND, "demo") as demo:
        wait_until(lambda: "The board is at" in demo.log, "the past to be counted")
        tiles = demo.get("/api/board").json()["tiles"]
        assert len(tiles) == 12
        curves = {
            (line, span): demo.get(f"/api/board/line?line={line}&range={span}").json()["curve"]
            for line in (tile["line"] for tile in tiles)
            for span in ("hour", "shift", "week")
        }
        for curve in curves.values():
            assert len(curve["x"]) > 60
            assert curve["x"][0] - curve["start"] < (curve["end"] - curve["start"]) / 20
        for stopped in (("mould-1", "hour"), ("weld-1", "shift"), ("pack-1", "week")):
            assert curves[stopped]["gaps"]
        assert not curves["smt-2", "hour"]["gaps"]
        wait_until(lambda: "limit" in demo.get("/api/lines/smt-1").json()["firing"], "the fault")
