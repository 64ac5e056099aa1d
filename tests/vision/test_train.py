"""`kioskd train`. A whole run takes too long for this suite."""

import pytest

from kioskd.errors import KioskdError


def test_a_folder_that_is_not_training_data_is_named_and_makes_no_model(kioskd, tmp_path):
    with pytest.raises(KioskdError, match="has no folder named"):
        kioskd("train", tmp_path, "--out", "models")
    assert not list(tmp_path.rglob("*.npz"))
