import pytest
from typer.testing import CliRunner

from kioskd.cli.main import app


@pytest.fixture
def kioskd(tmp_path, monkeypatch):
    """Runs a command in the test's folder. A KioskdError is raised as it is."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
