"""The life of one installed door, in order: each test starts where the last one ended.

The broker, the desk and the door share the guest. The camera is the kernel's vivid driver, and
the pins are its gpio-sim.
"""

import pytest

FIRST_INSTALL = "cd /mnt/first; sudo deploy/install.sh /mnt/fleet/doors/front.tar.gz"
INSTALL_BROKER = "/mnt/first/deploy/install-broker.sh /mnt/fleet/broker"
UPGRADE = "/mnt/{0}/deploy/install.sh /mnt/{0}/dist/*.whl"
DESK = "sudo -u desk KIOSKD_FLEET=/home/desk/fleet kioskd fleet"
PEOPLE = "sudo -u kioskd kioskd people --state /var/lib/kioskd/front"
JOURNAL = "journalctl --output cat --unit kioskd@front"
SETTINGS = "/etc/kioskd/front/kioskd.toml"
PIN = "$(echo /sys/devices/platform/gpio-sim.0/gpiochip*/sim_gpio27 | sed s/27$//)"
RELAY = f"cat {PIN}17/value"
# systemd reaches this line only if the unit's own ExecStopPost, the relock, succeeded.
WITNESS = "[Service]\nExecStopPost=/bin/sh -c 'echo relocked after $$SERVICE_RESULT'"


def show(name):
    return f"systemctl show --value --property {name} kioskd@front"


def test_a_broker_that_would_not_enforce_the_acl_is_not_left_listening(guest):
    guest.run("cp -R /mnt/fleet/broker /root/lax; sed -i /^acl_file/d /root/lax/mosquitto.conf")
    code, output = guest.attempt("/mnt/first/deploy/install-broker.sh /root/lax")
    assert code == 1
    assert "lets one door command another" in output
    assert guest.attempt("true </dev/tcp/127.0.0.1/8883")[0] == 1


def test_the_acl_holds_beside_somebody_elses_per_listener_settings(guest):
    theirs = r"per_listener_settings true\nlistener 1883 127.0.0.1\nallow_anonymous true\n"
    guest.run(f"printf '{theirs}' >/etc/mosquitto/conf.d/home.conf")
    assert "keeps each door to its own topics" in guest.run(INSTALL_BROKER)
    assert guest.run("mosquitto_rr -t lamp -e lamp -m on -W 5") == "on"


def test_the_installers_take_a_bare_system_to_a_ready_door(guest):
    guest.run(INSTALL_BROKER)
    assert "Running: kioskd@front" in guest.run(FIRST_INSTALL)
    guest.wait_for(show("StatusText"), "Working.")
    assert guest.run(f"stat --format %U /proc/$({show('MainPID')})") == "kioskd"
    assert guest.run("systemctl is-enabled kioskd@front") == "enabled"
    print(guest.run("systemd-analyze security --threshold 25 kioskd@front | tail -n 1"))


def test_installing_again_disturbs_nothing(guest):
    guest.run(rf"""sed -i 's/^# relay.*/relay = 17\nexit_button = 22\npulse_s = 30/' {SETTINGS}""")
    before = guest.run(show("InvocationID"))
    assert "Nothing to change." in guest.run(FIRST_INSTALL)
    assert guest.run(show("InvocationID")) == before


def test_the_sync_unit_brings_the_door_a_person_enrolled_while_it_was_off(guest):
    guest.run("""
        useradd --create-home desk
        cp -R /mnt/fleet /mnt/photos /home/desk
        mkdir -p /home/desk/.local/bin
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
    assert guest.run(RELAY) == "0"
    guest.run(f"echo pull-down >{PIN}22/pull; sleep 0.5; echo pull-up >{PIN}22/pull")
    guest.wait_for(RELAY, "1")
    guest.run(f"kill -{signal} $({show('MainPID')})")
    guest.wait_for(JOURNAL, f"relocked after {result}")
    assert guest.run(RELAY) == "0"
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
    code, output = guest.attempt(UPGRADE.format("offline"))
    assert code == 1
    assert "the previous release and settings are back" in output
    guest.wait_for(show("StatusText"), "Working.")


def test_another_sites_bundle_is_refused_before_the_door_can_take_its_keys(guest):
    install = UPGRADE.format("second") + " /mnt/other-fleet/doors/front.tar.gz"
    before = guest.run(show("InvocationID"))
    assert "old broker still serves it" in guest.run(f"! {install} --new-authority")
    assert guest.run(show("InvocationID")) == before
    guest.run("systemctl stop kioskd@front")
    assert "another authority" in guest.run(f"! {install}")
    guest.run("cmp /etc/kioskd/front/ca.crt /mnt/fleet/ca.crt")


def test_inside_its_sandbox_the_door_grants_a_live_visitor_and_serves_its_screen(guest):
    guest.run(f"""
        cp -R /mnt/visit /srv/visit
        sed -i 's|^# source.*|source = "/srv/visit"|; s|^# .screen.|[screen]|' {SETTINGS}
        systemctl restart kioskd@front
    """)
    guest.wait_for(f"{DESK} log --person ada", "grant")
    fetch = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8080').read())"
    assert "PIN pad" in guest.run(f'python3 -c "{fetch}"')


def test_after_a_recovery_the_door_takes_its_new_bundle_and_keeps_its_people(guest):
    assert "front has dropped the old keys" in guest.run(f"{DESK} recover")
    guest.run("/mnt/first/deploy/install-broker.sh /home/desk/fleet/broker")
    guest.wait_for(show("StatusText"), "broker")
    guest.run(UPGRADE.format("second") + " --new-authority /home/desk/fleet/doors/front.tar.gz")
    guest.wait_for(f"{DESK} sync", "1 of 1 doors confirmed")
    assert "ada" in guest.run(PEOPLE)


def test_a_revoked_door_is_thrown_off_the_broker(guest):
    guest.run(f"{DESK} revoke-door front")
    guest.run(": >/var/log/mosquitto/mosquitto.log")
    guest.run("/mnt/first/deploy/install-broker.sh /home/desk/fleet/broker")
    guest.wait_for("cat /var/log/mosquitto/mosquitto.log", "certificate verify failed")
    assert "broker" in guest.run(show("StatusText"))
