import pytest
from ratio.cases import POSITIVE, TILTED


@pytest.fixture(scope="session")
def tilted():
    return TILTED.chain(3)


@pytest.fixture(scope="session")
def positive():
    return POSITIVE.chain(3, derived=lambda x, y: x * y)
