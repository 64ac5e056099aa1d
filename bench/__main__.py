"""Every figure in docs/figures.md: `make bench`, or `make bench PART=fleet` for one module's."""

import subprocess
import sys

from bench.common import TEST

SIZES = 10, 1000, 10_000
RUNS = {
    "vision": ["speed", "detection", "matching", "steps"],
    "visits": [f"{TEST}/people/georgia-tech eigenfaces {risk}" for risk in (0.001, 0.1)],
    "screens": ["test", "test --no-doorway"],
    "liveness": ["live_clips real_prints simulated_prints"],
    "door": ["start", "idle", "arrivals 8", "flood", "crashes", "soak"],
    "building": ["alarm", "idle"],
    "fleet": [
        *("doors 40 1000", "fill 1000", "events"),
        *(f"{part} {people}" for part in ("commands", "visitors") for people in SIZES),
    ],
    "console": ["10 4 10000", "1000 40 100000", "10000 400 1000000"],
    "desk": ["crashes", "full_disk", "flood", "soak"],
    "commands": ["stills", "identify", "evaluate", "screen"],
}

failed = []
for module in sys.argv[1:] or RUNS:
    for arguments in RUNS[module]:
        print(f"\n## python -m bench.{module} {arguments}", flush=True)
        if subprocess.call([sys.executable, "-m", f"bench.{module}", *arguments.split()]):
            failed.append(f"{module} {arguments}")
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
