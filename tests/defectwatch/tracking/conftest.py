import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def fresh(request):
    """For proofs: each test has its own seed, which no constant was tuned on."""
    return np.random.default_rng([*request.node.name.encode()])
