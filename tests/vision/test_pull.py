"""`kioskd models pull`, from a local stand-in for Hugging Face that serves a stand-in file."""

import hashlib

import pytest

from kioskd.errors import KioskdError
from kioskd.match import sface
from tests.support.browser import serving

CONTENT = b"a network" * 1000


@pytest.fixture
def on_hub(tmp_path, monkeypatch):
    """Where the served file goes."""
    monkeypatch.setattr(sface, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(sface, "SIZE_BYTES", len(CONTENT))
    monkeypatch.setattr(sface, "SYSTEM_FOLDER", tmp_path / "models/system")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "models"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    file = tmp_path / "hub" / sface.PATH_ON_HUB
    file.parent.mkdir(parents=True)
    with serving(tmp_path / "hub") as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        yield file


def test_it_is_saved_where_the_matcher_looks_and_a_bad_download_keeps_it(kioskd, on_hub):
    on_hub.write_bytes(CONTENT)
    assert kioskd("models", "pull", "sface").exit_code == 0
    on_hub.write_bytes(b"a login page")
    with pytest.raises(KioskdError):
        kioskd("models", "pull", "sface")
    assert sface.sface_path().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("served", "why"),
    [(None, "404"), (CONTENT[:-1], "SHA-256"), (CONTENT + b"!", "SHA-256")],
    ids=["missing", "short", "long"],
)
def test_a_failed_download_leaves_nothing(kioskd, on_hub, served, why, tmp_path):
    if served:
        on_hub.write_bytes(served)
    with pytest.raises(KioskdError, match=why):
        kioskd("models", "pull", "sface")
    assert not (tmp_path / "models").exists()
    with pytest.raises(KioskdError, match="kioskd models pull sface"):
        sface.sface_path()
