import pytest

from tests.stream.notify.receivers import local_mail, local_webhook


@pytest.fixture
def webhook():
    with local_webhook() as webhook:
        yield webhook


@pytest.fixture
def mail():
    with local_mail() as mail:
        yield mail
