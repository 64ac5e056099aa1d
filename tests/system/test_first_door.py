"""A blank board becomes a whole site in one command. Each test starts where the last one ended."""

import re

AS_PI = "sudo -u pi -i"
INSTALL = f"{AS_PI} sudo /mnt/first/deploy/install.sh"
FLEET = f"{AS_PI} kioskd fleet"
FETCH = "python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'"


def test_it_ends_with_a_checked_door_and_a_link_that_opens_the_console(guest):
    guest.run("useradd --create-home pi; echo 'pi ALL=NOPASSWD: ALL' >/etc/sudoers.d/pi")
    code, output = guest.attempt(INSTALL)
    print(output)
    # An emulated board may well be too slow, and its test pattern is no doorway.
    failed = set(re.findall(r"^FAIL +(\w+)", output, re.MULTILINE))
    assert failed <= {"speed", "clock"}
    assert code == bool(failed)
    assert "can speak for itself and for no other" in output
    (link,) = re.findall(r"^http://127.0.0.1:8088/\S+$", output, re.MULTILINE)
    guest.wait_for(f"{FETCH} {link}", "password")
    guest.wait_for(f"{FLEET} sync", "1 of 1 doors confirmed")
    enabled = guest.run("systemctl is-enabled mosquitto kioskd@front kioskd-console@pi")
    assert enabled.split() == ["enabled"] * 3


def test_the_same_command_then_only_upgrades(guest):
    authority = guest.run("cat /home/pi/fleet/ca.crt")
    assert "Nothing to change." in guest.run(INSTALL)
    assert guest.run("cat /home/pi/fleet/ca.crt") == authority
