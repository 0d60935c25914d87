import numpy as np

from hetens._tables.numbers import parse_number


def test_a_plus_sign_changes_nothing():
    """Most cells without a sign take a short cut, and those with one never do."""
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("0012579.."), rng.integers(1, 9))) for _ in range(3000)]
    for cell in [*cells, "1.234", "0.123", "12.", "\u0661\u0662.\u0665", "9" * 400]:
        assert parse_number(cell) == parse_number(f"+{cell}"), cell
