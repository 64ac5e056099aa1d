from kioskd.console import service
from kioskd.errors import KioskdError
from kioskd.fleet.desk import Desk
from kioskd.lab.console import running_console
from tests.console.conftest import furnished
from tests.support.broker import wait_until


def test_doors_are_tended_again_after_a_failure(tmp_path, monkeypatch):
    said, collect_from = [], Desk.collect_from
    failures = [KioskdError("storage_failed", "The disk is full.")]

    async def catch_up(desk):
        if failures and any(line.startswith("lobby") for line in said):
            said.clear()
            raise failures.pop()
        return True  # So that the watch comes round again.

    async def noting(desk, door):
        said.extend([] if failures else [f"collecting {door}"])
        await collect_from(desk, door)

    monkeypatch.setattr(service, "RETRY_S", 0.05)
    monkeypatch.setattr(Desk, "catch_up", catch_up)
    monkeypatch.setattr(Desk, "collect_from", noting)
    with running_console(furnished(tmp_path)[0].fleet, say=said.append):
        wait_until(lambda: "Syncing failed: The disk is full." in said)
        said.clear()
        wait_until(lambda: "collecting lobby" in said)
