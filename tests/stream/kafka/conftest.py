import pytest

from tests.harness.deployment import Deployment


@pytest.fixture
def deployment(kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        yield deployment
        for worker in deployment.workers:
            print(worker.log_without_alerts)  # shown only if the test failed
