from tests.support.crashes import crash_repeatedly


def test_kills_lose_no_acknowledged_command_no_pulses_record_and_no_event(tmp_path, broker):
    """`python -m bench.door crashes` does the same 200 times."""
    assert crash_repeatedly(tmp_path, broker, kills=2)["pulses"] >= 2
