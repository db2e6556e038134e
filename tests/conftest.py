"""Fixtures for the whole suite. Kafka and Redis are real, and a test fails without them."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.servers.containers import engine_answers, kafka_container, redis_container
from tests.servers.kafka import LocalKafka
from tests.servers.postgres import LocalPostgres
from tests.servers.process import clean_env
from tests.servers.redis import LocalRedis

# A developer's shell may name a real deployment, which no test must reach.
for name in os.environ.keys() - clean_env().keys():
    del os.environ[name]

# No deadline, as an example may have to wait for Numba to compile.
settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def kafka():
    """The bootstrap address of a broker that all tests share. Use topics of your own."""
    if engine_answers():
        with kafka_container() as address:
            yield address
    else:
        with LocalKafka() as server:
            yield server.address


@pytest.fixture(scope="session")
def redis_url():
    """The URL of a Redis that all tests share. Use keys of your own."""
    if engine_answers():
        with redis_container() as url:
            yield url
    else:
        with LocalRedis() as server:
            yield server.url


@pytest.fixture(scope="session")
def postgres():
    """A server that all tests share. Use a deployment, and so a schema, of your own."""
    with LocalPostgres() as server:
        yield server


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published data sets, which are not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data sets are not in ../shared/data, beside the checkout")
    return folder
