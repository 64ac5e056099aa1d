"""A Debian guest under QEMU, with no network. Commands go through QEMU's guest agent."""

import base64
import hashlib
import json
import os
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import wait_until

REPOSITORY = Path(__file__).parents[2]
RECIPE = [
    Path(__file__).with_name(name)
    for name in ("build-guest.sh", "build-gpio-sim.sh", "seeded_cache.py")
]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kioskd"
PYTHON_OF = {"bookworm": "3.11", "trixie": "3.13"}
PATIENCE_S = 1800  # Emulation is slow.


def image_of(release):
    """Built once for each recipe. Its wheels are brought up to date for every run."""
    recipe = hashlib.sha256(b"".join(file.read_bytes() for file in RECIPE)).hexdigest()[:8]
    folder = CACHE / f"{release}-{recipe}"
    pyproject = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    project, builders = pyproject["project"], pyproject["build-system"]["requires"]
    extras = project["optional-dependencies"]
    needs = project["dependencies"] + extras["gpio"] + extras["osdp"] + builders
    download = (
        f"-m pip download --quiet --only-binary=:all: --python-version {PYTHON_OF[release]} "
        "--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 --dest"
    )
    subprocess.check_call([sys.executable, *download.split(), folder / "wheels", *needs])
    if not (folder / "disk.img").exists():
        isolated(RECIPE[0], release, folder, folder / "wheels")
    return folder


def compiled_kernels(image, source):
    """By the guest's own Python, but at the host's speed. See seeded_cache.py."""
    script = """
        mount -t proc proc "$0/proc"; mount --bind -o ro "$1" "$0/srv"
        /usr/sbin/chroot "$0" env -i -C /srv \\
            NUMBA_CACHE_DIR=/var/tmp/kernels /bin/python3 -m kioskd compile
    """
    isolated("sh", "-ec", script, image / "root", source)
    return image / "root/var/tmp/kernels"


def isolated(*command):
    root = [] if os.geteuid() == 0 else ["sudo"]
    subprocess.check_call([*root, "unshare", "--mount", "--pid", "--fork", *command])


@contextmanager
def booted(image, share):
    """`share` is the guest's /mnt. The image itself is never changed.

    A busy guest counts time in instructions, 10⁹ a second, so that the units' own timeouts hold
    however slow the emulation is. Its processor has no AVX, under which QEMU 7.2 crashes numpy.
    """
    agent = share.with_name("agent.sock")
    options = f"""
        -accel tcg -icount shift=0 -cpu Westmere -smp 1 -m 2048 -nic none -display none -no-reboot
        -serial file:{share.with_name("console.log")}
        -kernel {image}/vmlinuz -initrd {image}/initrd.img
        -drive file={image}/disk.img,format=raw,if=virtio,snapshot=on
        -virtfs local,path={share},mount_tag=share,security_model=none,readonly=on
        -chardev socket,id=agent,path={agent},server=on,wait=off
        -device virtio-serial -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
    """
    kernel_line = "root=/dev/vda rw console=ttyS0 mitigations=off"
    agent.unlink(missing_ok=True)
    qemu = subprocess.Popen(["qemu-system-x86_64", *options.split(), "-append", kernel_line])
    try:
        wait_until(agent.exists)
        guest = Guest(agent)
        guest.run("systemctl is-system-running --wait", check=False)
        yield guest
    finally:
        qemu.kill()
        qemu.wait()


class Guest:
    def __init__(self, agent):
        self._agent = agent

    def run(self, script, check=True):
        """The script's output, as root."""
        code, output = self.attempt(script)
        assert code == 0 or not check, f"{script}\n{output}"
        return output

    def attempt(self, script):
        arguments = ["-lec", f"exec 2>&1; {script}"]
        job = self._call(
            "guest-exec", {"path": "/bin/bash", "arg": arguments, "capture-output": True}
        )
        deadline_s = time.monotonic() + PATIENCE_S
        while not (status := self._call("guest-exec-status", job))["exited"]:
            assert time.monotonic() < deadline_s, f"still running: {script}"
            time.sleep(0.5)
        return status.get("exitcode"), base64.b64decode(status.get("out-data", "")).decode().strip()

    def wait_for(self, script, text):
        wait_until(lambda: text in self.run(script, check=False), PATIENCE_S, lambda: time.sleep(1))

    def _call(self, command, arguments):
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(PATIENCE_S)
            line.connect(str(self._agent))
            line.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
            return json.loads(line.makefile().readline())["return"]
