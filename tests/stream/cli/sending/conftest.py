import pytest

from stream.cli.sending.ledger import FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def own_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "sent"))
