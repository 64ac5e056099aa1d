"""A broker that takes packets of 1 MB, as EMQX does."""

import pytest

from kioskd.errors import KioskdError
from kioskd.lab.site import ADMIN_PORT_OFFSET, loopback_broker
from kioskd.mqtt.topics import MAX_PACKET_BYTES
from tests.support.door import ADA, faces_of
from tests.support.site import Site

LIMIT_BYTES = 1_000_000


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    file = site.fleet / "broker/mosquitto.conf"
    file.write_text(file.read_text().replace(str(MAX_PACKET_BYTES), str(LIMIT_BYTES)))
    site.broker = loopback_broker(site.fleet, tmp_path, site.broker.port - ADMIN_PORT_OFFSET)
    with site.broker:
        yield site


def test_many_faces_arrive_and_one_command_too_large_is_refused_at_the_desk(building):
    building.start("front")
    count = LIMIT_BYTES // sum(map(len, faces_of(ADA).crops)) + 1
    building.hire(*map(str, range(count)), number=ADA)
    connection = building.desk.link.connection
    with pytest.raises(KioskdError, match="packet limit"):
        connection.publish("kioskd/front/command", bytes(2 * LIMIT_BYTES))
    connection.publish("kioskd/absent/command", bytes(connection.max_payload_bytes))
    building.desk.sync()
    assert len(building.held("front")) == count
    assert connection.connections == 1
