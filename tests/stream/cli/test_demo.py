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

        def report(query):
            return demo.get(f"/api/report?{query}").json()

        assert len(report("by=day&line=smt-1")) >= 92
        assert {row["shift"] for row in report("by=shift")} == {"early", "late", "night"}
        last_shift = report("by=area,product&shift=last")
        assert len({row["area"] for row in last_shift}) == 4
        assert all(row["product"] and row["cost"] is not None for row in last_shift)
        rates = {row["supplier"]: row["rate"] for row in report("by=supplier&line=paint-1")}
        assert rates["C"] > 3 * max(rates["A"], rates["B"])

        def shown():
            return {line["line"]: line["total"]["count"] for line in demo.get("/api/lines").json()}

        # The archive has what the lines show, though they go on counting.
        before, archived = shown(), {row["line"]: row["count"] for row in report("by=line")}
        assert all(before[line] <= count for line, count in archived.items())
        wait_until(lambda: all(n >= archived[x] for x, n in shown().items()), "the same counts", 5)
