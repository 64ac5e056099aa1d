from kioskd.daemon import pipeline
from kioskd.lab.simulation.optics import in_infrared
from tests.support.door import ADA, FedCamera, RunningDoor, door_settings, frames_of


def test_a_face_is_granted_only_while_the_infrared_camera_works(state, monkeypatch):
    infrared = FedCamera()
    infrared.show([in_infrared(frame) for frame in frames_of(ADA)])
    monkeypatch.setattr(pipeline, "choose_source", lambda *_: infrared)
    monkeypatch.setattr("kioskd.liveness.check.MIN_WATCH_S", 0)
    monkeypatch.setattr("kioskd.liveness.infrared.FRESH_S", 5)  # however loaded the machine is
    with RunningDoor(door_settings(state, infrared={"source": "2"})) as door:
        assert door.visit(ADA)["reason"] == "match"
        infrared.unplugged = True
        assert "unplugged" in door.wait_for_fault("infrared")
        monkeypatch.setattr("kioskd.liveness.infrared.FRESH_S", 0)
        assert door.visit(ADA)["reason"] == "camera_fault"
