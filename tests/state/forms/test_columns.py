import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from state.forms.columns import Column


def runs_of(numbers, steps):
    """Far from 0 and close together too, as times and offsets are."""
    return st.lists(numbers) | st.builds(
        lambda a, bs: [a + b for b in bs], numbers, st.lists(steps)
    )


@given(runs_of(st.integers(-(2**50), 2**50), st.integers(0, 300)))
def test_integers_come_back_exactly(values):
    assert Column.of(np.array(values, np.int64)).values(np.int64).tolist() == values


@given(runs_of(st.floats(0, 1e18) | st.integers(0, 10**12), st.sampled_from([0, 0.5, 1, 256])))
def test_sizes_come_back_exactly(values):
    sizes = np.array(values, np.float64)
    assert Column.of(sizes).values(np.float64).tolist() == sizes.tolist()


def test_quarter_hours_of_one_day_take_a_byte_each():
    assert len(Column.of(np.arange(2_000_000, 2_000_096)).data) == 96
