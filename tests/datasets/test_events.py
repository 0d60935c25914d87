import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hetens.datasets import make_events


def test_the_tables_fit_together():
    orders, tickets, customers = make_events(300, n_days=400, random_state=0)
    signup = customers.set_index("customer_id").signup_date
    assert signup.index.is_unique
    assert len(signup) == 300
    for log, times in [(orders, orders.date), (tickets, tickets.opened)]:
        assert times.is_monotonic_increasing
        assert (times >= log.customer_id.map(signup)).all()
        assert times.between(pd.Timestamp("2025") - pd.Timedelta(days=400), "2025-01-01").all()
    assert 0 < (orders.amount < 0).mean() < 0.1


def test_those_who_complain_soon_stop():
    orders, tickets, _ = make_events(random_state=0)
    spring = tickets[tickets.opened.between("2024-03-01", "2024-06-01")]
    stays = spring.customer_id.isin(orders.customer_id[orders.date > "2024-09-01"])
    assert stays[spring.kind == "Complaint"].mean() < stays[spring.kind == "Question"].mean() - 0.2


def test_a_seed_repeats_the_logs():
    first, again, other = (make_events(50, random_state=seed) for seed in (0, 0, 1))
    for table, same in zip(first, again, strict=True):
        assert_frame_equal(table, same)
    assert not first[0].equals(other[0])


@pytest.mark.parametrize("name", ["n_customers", "n_days"])
def test_sizes_are_checked(name):
    with pytest.raises(ValueError, match=name):
        make_events(**{name: 0})
