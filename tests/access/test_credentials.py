import pytest

from kioskd.access.credentials import card_digest, digest_secrets, is_among, pin_digest
from kioskd.access.people import new_person
from kioskd.errors import KioskdError

SALT = "ab" * 16


def test_a_card_is_the_same_however_a_reader_or_spreadsheet_writes_it():
    assert card_digest("00:4a:1b:ff") == card_digest(";4A1BFF?") != card_digest("4A1BFE")


def test_a_pin_keeps_its_leading_zeros_and_depends_on_the_site():
    typed = [pin_digest("0123", SALT)]
    assert is_among(pin_digest("0123", SALT), typed)
    assert not is_among(pin_digest("00123", SALT), typed)
    assert not is_among(pin_digest("0123", "cd" * 16), typed)
    assert not is_among(None, typed)


@pytest.mark.parametrize("secrets", [{"pin": "123"}, {"pin": "١٢٣٤"}, {"card": "1.2E+11"}])
def test_a_bad_secret_is_refused_without_being_repeated(secrets):
    with pytest.raises(KioskdError) as refused:
        digest_secrets(secrets, SALT)
    assert next(iter(secrets.values())) not in str(refused.value)


def test_a_duress_pin_must_differ_from_the_pin():
    with pytest.raises(KioskdError, match="must differ"):
        new_person("ada").changed(**digest_secrets({"pin": "1234", "duress_pin": "1234"}, SALT))
