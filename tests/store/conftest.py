import pytest

from kioskd.store.state import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state", create=True) as opened:
        yield opened
