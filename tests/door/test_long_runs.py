"""Short versions of bench/door.py's runs, which take a million frames and 200 kills."""

import gc
import json
import subprocess
import sys
import time
from pathlib import Path

from kioskd.daemon.replay import replay
from kioskd.lab.simulation import visits
from tests.support.crashes import crash_repeatedly
from tests.support.door import ADA, empty_frames, frames_of


def test_kills_lose_no_acknowledged_command_no_pulses_record_and_no_event(tmp_path, broker):
    assert crash_repeatedly(tmp_path, broker, kills=3)["pulses"] >= 2


def test_memory_descriptors_and_the_database_level_off():
    command = [sys.executable, "-m", "bench.door", "soak", "4000"]
    _, early, *_, late = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    assert late["grant"] + late["deny"] >= 35
    assert late["memory_mb"] - early["memory_mb"] < 15  # One frame kept from each visit is 22.
    assert late["descriptors"] == early["descriptors"]
    assert late["database_kb"] - early["database_kb"] < 10


def test_a_frame_takes_nowhere_near_a_second_even_on_a_board_ten_times_slower(state, tmp_path):
    """In processor time, which other work on the machine does not stretch."""
    frames = visits.save_frames(frames_of(ADA, 2), tmp_path / "frames")
    list(replay(frames[0].parent, state, fps=15))  # may compile
    began_s = time.thread_time()
    assert list(replay(frames[0].parent, state, fps=15))
    assert (time.thread_time() - began_s) / len(frames) < 0.05


def test_a_visit_leaves_no_picture_for_the_garbage_collector(state, tmp_path):
    """Its full collections are so rare that a door would grow by a megabyte a visit."""
    frames = visits.save_frames(frames_of(ADA, 2) + empty_frames() * 10, tmp_path / "frames")
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert list(replay(frames[0].parent, state, fps=15))
        gc.collect()
    finally:
        gc.set_debug(0)
    in_cycles = {type(each).__module__ for each in gc.garbage}
    gc.garbage.clear()
    assert [module for module in in_cycles if module.startswith("kioskd.access")] == []
