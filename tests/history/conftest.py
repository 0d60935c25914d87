import pytest

from hetens.datasets import make_events
from hetens.history import History


@pytest.fixture(scope="session")
def shop():
    return make_events(400, random_state=1)


@pytest.fixture
def orders(shop):
    return shop[0].copy()


@pytest.fixture
def tickets(shop):
    return shop[1].copy()


@pytest.fixture
def customers(shop):
    return shop[2].copy()


@pytest.fixture(scope="session")
def history_of():
    """A function from a log with the columns of the shop's orders to its history."""

    def make(log, **options):
        usual = {"customer": "customer_id", "time": "date", "horizon": "90D", "value": "amount"}
        return History(log, **usual | options)

    return make
