import uuid

import pytest

from defectwatch.settings.service import ServiceSettings
from state.archive.opening import open_archive


@pytest.fixture(params=["sqlite", "postgres"])
def opener(request, tmp_path):
    """Each call opens the same archive once more, or with a name, another."""
    url = request.getfixturevalue("postgres").url if request.param == "postgres" else None
    prefix, opened = f"Plant.{uuid.uuid4().hex[:8]}", []

    def open_one(name="a"):
        service = ServiceSettings(deployment=f"{prefix}-{name}")
        opened.append(open_archive(url or tmp_path / f"{name}.db", service))
        return opened[-1]

    yield open_one
    for archive in opened:
        archive.close()
