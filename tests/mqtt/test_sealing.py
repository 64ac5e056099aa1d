import random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from kioskd.errors import KioskdError
from kioskd.mqtt.commands import Acknowledge
from kioskd.mqtt.envelope import seal, sign, unseal, verify
from kioskd.mqtt.keys import CURVE, SigningKey
from kioskd.store.keys import TrustedKeys

TOPIC = "kioskd/front/command"


def test_a_sealed_command_that_is_damaged_anywhere_is_refused_with_a_reason():
    rng, door_key, key = random.Random(7), ec.generate_private_key(CURVE), SigningKey.generate("a")
    trusted = TrustedKeys(version=1, keys={"a": key.trusted_as("admin")})
    command = Acknowledge(alarms=["0" * 12], by="Grace")
    sealed = seal(sign(key, "front", command)[1], door_key.public_key(), TOPIC)
    assert verify(unseal(sealed, door_key, TOPIC), "front", trusted).command == command
    for _ in range(1000):
        at, lost, added = (
            rng.randrange(len(sealed)),
            rng.choice([0, 1, 9, 999]),
            rng.choice([0, 1, 9]),
        )
        if (damaged := sealed[:at] + rng.randbytes(added) + sealed[at + lost :]) != sealed:
            with pytest.raises(KioskdError) as refusal:
                verify(unseal(damaged, door_key, TOPIC), "front", trusted)
            assert refusal.value.code in ("bad_seal", "not_signed")
