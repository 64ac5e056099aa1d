"""The life of one installed door, in order: each test starts where the last one ended.

The broker, the desk and the door share the guest. The camera is the kernel's vivid driver. The
guest has no GPIO, so the pins are gpiozero's mock.
"""

import pytest

FIRST_INSTALL = "cd /mnt/first; sudo deploy/install.sh /mnt/fleet/doors/front.tar.gz"
UPGRADE = "/mnt/{0}/deploy/install.sh /mnt/{0}/dist/*.whl"
DESK = "sudo -u desk KIOSKD_FLEET=/home/desk/fleet kioskd fleet"
PEOPLE = "sudo -u kioskd kioskd people --state /var/lib/kioskd/front"
JOURNAL = "journalctl --output cat --unit kioskd@front"
SETTINGS = "/etc/kioskd/front/kioskd.toml"
# systemd reaches this line only if the unit's own ExecStopPost, the relock, succeeded.
WITNESS = "[Service]\nExecStopPost=/bin/sh -c 'echo relocked after $$SERVICE_RESULT'"


def show(name):
    return f"systemctl show --value --property {name} kioskd@front"


def test_the_installers_take_a_bare_system_to_a_ready_door(guest):
    guest.run("modprobe vivid n_devs=1 node_types=0x1 num_inputs=1 input_types=0")
    guest.run("v4l2-ctl --set-ctrl horizontal_movement=6")  # or the door would call it frozen
    guest.run("/mnt/first/deploy/install-broker.sh /mnt/fleet/broker")
    assert "Running: kioskd@front" in guest.run(FIRST_INSTALL)
    guest.wait_for(show("StatusText"), "Working.")
    assert guest.run(f"stat --format %U /proc/$({show('MainPID')})") == "kioskd"
    assert guest.run("systemctl is-enabled kioskd@front") == "enabled"
    print(guest.run("systemd-analyze security --threshold 25 kioskd@front | tail -n 1"))


def test_installing_again_disturbs_nothing(guest):
    guest.run(rf"""sed -i 's/^# relay.*/relay = 17\nfactory = "mock"/' {SETTINGS}""")
    before = guest.run(show("InvocationID"))
    assert "Nothing to change." in guest.run(FIRST_INSTALL)
    assert guest.run(show("InvocationID")) == before


def test_the_sync_unit_brings_the_door_a_person_enrolled_while_it_was_off(guest):
    guest.run("""
        useradd --create-home desk
        cp -R /mnt/fleet /mnt/photos /home/desk
        mkdir -p /home/desk/.local/bin /home/desk/.cache
        cp -R /var/cache/kioskd /home/desk/.cache/numba  # or the desk would compile it all again
        ln -s /usr/local/bin/kioskd /home/desk/.local/bin
        chown -R desk /home/desk
        cp /mnt/first/deploy/kioskd-sync@.service /etc/systemd/system
        systemctl stop kioskd@front
    """)
    assert "0 of 1" in guest.run(f"{DESK} enroll ada /home/desk/photos", check=False)
    guest.run("systemctl start kioskd@front kioskd-sync@desk")
    guest.wait_for("journalctl --unit kioskd-sync@desk", "front: in sync")
    assert "ada" in guest.run(PEOPLE)
    guest.run("systemctl stop kioskd-sync@desk")


@pytest.mark.parametrize(("signal", "result"), [("STOP", "watchdog"), ("KILL", "signal")])
def test_a_stuck_or_killed_door_is_relocked_and_restarted(guest, signal, result):
    drop_ins = "/run/systemd/system/kioskd@front.service.d"
    guest.run(f"mkdir -p {drop_ins}; cat >{drop_ins}/witness.conf <<'END'\n{WITNESS}\nEND")
    guest.run("systemctl daemon-reload")
    restarts = int(guest.run(show("NRestarts")))
    guest.run(f"kill -{signal} $({show('MainPID')})")
    guest.wait_for(JOURNAL, f"relocked after {result}")
    guest.wait_for(show("NRestarts"), str(restarts + 1))
    guest.wait_for(show("SubState"), "running")
    guest.wait_for(show("StatusText"), "Working.")


def test_an_unplugged_camera_is_reported_and_recovers(guest):
    before = guest.run(show("InvocationID"))
    guest.run("v4l2-ctl --set-ctrl disconnect=1")  # It returns once the daemon lets go of it.
    guest.wait_for(JOURNAL, "ERROR camera:")
    guest.wait_for(JOURNAL, "camera: working again")
    assert guest.run(show("InvocationID")) == before


def test_a_stalled_camera_is_reported_and_recovers(guest):
    before = guest.run(show("InvocationID"))
    guest.run("v4l2-ctl --set-ctrl percentage_of_dropped_buffers=100")
    guest.wait_for(show("StatusText"), "camera")
    guest.run("v4l2-ctl --set-ctrl percentage_of_dropped_buffers=0")
    guest.wait_for(show("StatusText"), "Working.")
    assert guest.run(show("InvocationID")) == before


def test_doctor_finds_a_camera_that_root_can_open_but_the_service_user_cannot(guest):
    guest.run("chmod 600 /dev/video0")
    code, output = guest.attempt("kioskd doctor --door front")
    guest.run("chmod 660 /dev/video0")
    print(output)
    assert code == 1
    assert "video group" in output
    assert "can speak for itself and for no other" in output
    guest.wait_for(show("SubState"), "running")


def test_an_upgrade_by_ansible_keeps_the_people_and_the_wiring(guest):
    output = guest.run("""
        printf '[doors]\\nfront ansible_connection=local' >/root/inventory
        LC_ALL=C.UTF-8 ansible-playbook -i /root/inventory /mnt/second/deploy/ansible.yml \\
            -e fleet=/mnt/fleet -e wheel=$(ls /mnt/second/dist/*.whl)
    """)
    assert "changed=2" in output
    assert "+second" in guest.run(f"{DESK} status")
    # The installer compiled every kernel beforehand, so the door was not kept shut for that.
    assert not guest.run("find /var/cache/kioskd -name '*.nbc' -newer /opt/kioskd/current/complete")
    assert "ada" in guest.run(PEOPLE)
    assert "relay = 17" in guest.run(f"cat {SETTINGS}")


def test_a_release_that_cannot_run_is_refused_before_the_door_is_stopped(guest):
    before = guest.run(show("InvocationID"))
    code, output = guest.attempt(UPGRADE.format("unrunnable"))
    assert code == 1
    assert "nothing was changed" in output
    assert guest.run(show("InvocationID")) == before


def test_a_release_that_does_not_come_up_is_rolled_back_with_its_migration(guest):
    code, output = guest.attempt(UPGRADE.format("broken"))
    assert code == 1
    assert "This release is broken." in output
    assert "the previous release and settings are back" in output
    assert "+second" in guest.run(f"{DESK} status")
    assert "ada" in guest.run(PEOPLE)
    assert len(guest.run("ls /opt/kioskd/releases").split()) == 1


def test_a_change_that_starts_but_loses_the_broker_is_rolled_back(guest):
    guest.wait_for(show("StatusText"), "Working.")
    code, output = guest.attempt(UPGRADE.format("second") + " /mnt/other-fleet/doors/front.tar.gz")
    assert code == 1
    assert "the previous release and settings are back" in output
    guest.wait_for(show("StatusText"), "Working.")


def test_inside_its_sandbox_the_door_grants_a_live_visitor_and_serves_its_screen(guest):
    guest.run(f"""
        cp -R /mnt/visit /srv/visit
        sed -i 's|^# source.*|source = "/srv/visit"|; s|^# .screen.|[screen]|' {SETTINGS}
        systemctl restart kioskd@front
    """)
    guest.wait_for(f"{DESK} log --person ada", "grant")
    fetch = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8080').read())"
    assert "PIN pad" in guest.run(f'python3 -c "{fetch}"')


def test_a_revoked_door_is_thrown_off_the_broker(guest):
    guest.run(f"{DESK} revoke-door front")
    guest.run("/mnt/first/deploy/install-broker.sh /home/desk/fleet/broker")
    guest.wait_for("cat /var/log/mosquitto/mosquitto.log", "certificate verify failed")
    assert "broker" in guest.run(show("StatusText"))
