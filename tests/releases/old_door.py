"""`python old_door.py SETTINGS STATE`, with release 0.1.0 on the path: its door, with no camera."""

import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.link import Remote
from kioskd.daemon.settings import load_settings
from kioskd.mqtt.messages import Health
from kioskd.store.state import Store

if __name__ == "__main__":
    settings, store, woken = (
        load_settings(Path(sys.argv[1])),
        Store(Path(sys.argv[2])),
        threading.Event(),
    )
    store.clock.trust()  # This machine's may be behind the one that made the release.
    policy, templates = (
        Policy(store, settings),
        SimpleNamespace(matcher=SimpleNamespace(model_id="")),
    )
    controls = SimpleNamespace(enrol_from_camera=None, set_lockdown=policy.set_lockdown)
    remote = Remote(settings.mqtt, settings.door, store, templates, controls, woken.set)
    remote.start()
    while True:
        woken.clear()
        remote.set_health(Health(lockdown=policy.lockdown))
        remote.poll()
        woken.wait(0.05)
