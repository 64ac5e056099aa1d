from kioskd.access.contact import DoorContact


def kinds(events):
    return [event.kind for event in events]


def test_opening_a_locked_door_is_forcing_it():
    contact = DoorContact(False, held_open_s=30, now_s=0)
    contact.unlocked(until_s=3)
    assert contact.moved(True, 4) + contact.moved(False, 6) == []
    assert kinds(contact.moved(True, 20) + contact.moved(False, 22)) == [
        "door_forced",
        "door_closed",
    ]


def test_a_door_held_open_is_reported_once():
    contact = DoorContact(False, held_open_s=30, now_s=0)
    contact.unlocked(until_s=3)
    assert contact.moved(True, 1) + contact.tick(30) == []
    assert kinds(contact.tick(31) + contact.tick(99)) == ["door_held_open"]
    assert kinds(contact.moved(False, 100) + contact.tick(200)) == ["door_closed"]


def test_a_door_found_open_at_start_was_not_forced_but_may_be_held():
    contact = DoorContact(True, held_open_s=30, now_s=0)
    assert kinds(contact.moved(True, 1) + contact.tick(30)) == ["door_held_open"]
