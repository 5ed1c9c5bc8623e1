import math
import pickle

import numpy as np
import pandas as pd
import pytest

from lstat.models.curves import as_curve
from lstat.models.formulas import Formula

T = np.array([0.0, 0.5, 2.0, 3.0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 0.4 * abs(cos(t / 500))", 0.1 + 0.4 * np.abs(np.cos(T / 500))),
        (" −2*T^2 + Sin(π*t)\n", -2 * T**2 + np.sin(np.pi * T)),
        ("1e-3", [1e-3] * 4),
        ("(t > 0) + (t > 1) - (0.4 < t <= 2)", [0, 0, 1, 2]),
        ("where(t < 1, max(t, 0.2), floor(t / 2))", [0.2, 0.5, 1, 1]),
    ],
)
def test_formulas_are_arithmetic(text, expected):
    np.testing.assert_allclose(pickle.loads(pickle.dumps(Formula(text)))(T), expected)


def test_a_formula_may_be_in_another_variable():
    assert Formula("400 / sqrt(N)", variable="N")(16) == 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('file')", "no function 'open'"),
        ("t.real", "only numbers"),
        ("'1'", "only numbers"),
        ("2t", r"write products with \*"),
        ("0,5 * t", "decimals with a point"),
        ("sine(t)", "did you mean sin"),
        ("x + 1", "'x' is unknown"),
        ("min(t)", "takes 2"),
        ("9^9^9^9", "no finite value"),
        ("1 / t", "at t = 0"),
        ("-" * 500 + "t", "nests more than"),
        ("t+" * 6000 + "t", "10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_with_its_cause(text, message):
    with pytest.raises(ValueError, match=message):
        Formula(text)(T)


@pytest.mark.parametrize(
    "spec",
    [
        {"t": [0, 2], "values": [1, 5]},
        {2: 5, 0: 1},
        [[0, 1], [2, 5]],
        pd.Series([1, 5], index=[0, 2]),
        lambda t: np.minimum(1 + 2 * t, 5),
        lambda t: 1 + 2 * math.fabs(t) if t < 2 else 5,
    ],
)
def test_tables_and_functions(spec):
    np.testing.assert_allclose(as_curve(spec)(T.reshape(2, 2)), [[1, 2], [5, 5]])


def test_a_step_table_holds_each_value_until_the_next():
    curve = as_curve({"t": [0.2, 2], "values": [1, 5], "interpolation": "step"})
    assert curve(T).tolist() == [1, 1, 5, 5]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([1, 2, 3], "a curve is"),
        ({"t": [0, 1], "values": [1]}, "one value a time"),
        ([[0, 1], [0, 2]], "twice"),
        ({0: 1, 1: np.nan}, "missing"),
    ],
)
def test_bad_tables_are_named(spec, message):
    with pytest.raises(ValueError, match=message):
        as_curve(spec)
