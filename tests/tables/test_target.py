import numpy as np
import pandas as pd
import pytest

from tabatlas.core.errors import TableError
from tabatlas.tables.target import read_numbers


def test_a_code_for_missing_is_read_as_the_number_that_it_is():
    cells = pd.Series(["2.5", "-999", None, "7"], name="reading")
    np.testing.assert_array_equal(read_numbers(cells), [2.5, -999, np.nan, 7])


def test_labels_are_not_read_as_numbers():
    with pytest.raises(TableError, match=r"'grade'.*classification"):
        read_numbers(pd.Series(["good", "bad", "good"], name="grade"))
