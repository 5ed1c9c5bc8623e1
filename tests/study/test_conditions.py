import numpy as np
import pytest
from cases import NAMED_CASES

import lstat
from lstat.study.conditions import check

PAPER = {"span": (0, 2000), "at": np.linspace(400, 1600, 101), "bandwidth": 400, "N": 1}
TWO_RATE = {"theta1": "-0.5 + 0.1*abs(sin(t/500))", "theta2": "-3 - 0.2*abs(cos(t/500))"}
REDUNDANT = lstat.StateSpace(lambda a, gain: ([[-a]], [gain], [1]), {"a": (0, 5), "gain": (0, 5)})
JORDAN = lstat.StateSpace(lambda a: ([[-a, 1], [0, -a]], [1, 0], [0, 1]), {"a": (0, 5)})


def findings(model, curves, noise="gaussian", **changes):
    return check(model, curves, noise, **PAPER | {"step": 1, "lag": 1} | changes)


@pytest.mark.parametrize("a", ["0.1 + 0.4*abs(cos(t/500))", "1 + 0.1*sin(t/150)", "0.5 - t/5000"])
def test_the_papers_curves_pass(a):
    assert findings("ou", {"a": a}, "nig") == []


def test_the_papers_state_space_model_passes():
    assert findings("two_rate", TWO_RATE, bounds={"theta1": (-0.7, -0.1), "theta2": (-5, -2)}) == []


@pytest.mark.parametrize("name", NAMED_CASES)
@pytest.mark.parametrize("lag", [0.01, 1])
def test_no_sound_model_is_refused(name, lag):
    assert not any(found.refuses for found in findings(*NAMED_CASES[name], step=lag, lag=lag))


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_the_unit_of_time_does_not_matter(unit):
    curves = {"a1": 0.4 * unit, "a2": 1.3 * unit**2, "b0": 0.7 * unit}
    assert findings("carma(2,1)", curves, N=1 / unit, step=1 / unit, lag=1 / unit) == []


@pytest.mark.parametrize(
    ("model", "curves", "changes", "condition", "words"),
    [
        ("ou", {"a": "0.5 - t/3000"}, {}, "4.6 (b)", "from t = 1501.95 to 2000"),
        ("ou", {"a": {0: 1, 700.1: 1, 700.2: -1, 700.3: 1}}, {}, "(C2)", "at t = 700.2"),
        ("ou", {"a": 0}, {}, "(C2)", "start: zero"),
        ("ou", {"a": 1, "variance": "1 - t/1000"}, {}, "(C1)", "t = 1000 to 2000"),
        ("ou", {"a": "t/1000 + 0.1"}, {"bounds": {"a": (0.1, 1)}}, "(C3)", "t = 904 to 1600"),
        ("ou", {"a": 50}, {}, "Sampling", "below 0.04"),
        ("ou", {"a": 1}, {"bandwidth": 2}, "Windows", "5 terms"),
        ("ou", {"a": 1}, {"span": (0, 1000)}, "Windows", "outside"),
        ("carma(2,0)", {"a1": 1, "a2": "t/100 + 1"}, {}, "(C7)", "t = 916 to 1600"),
        ("carma(2,1)", {"a1": 3, "a2": 2, "b0": 1}, {}, "(C5)", "cancel"),
        ("carma(2,1)", {"a1": 3, "a2": 2, "b0": "0.5 + t/2000"}, {}, "(C5)", "at t = 1000"),
        ("carma(2,1)", {"a1": 3, "a2": 2, "b0": -0.5}, {}, "(C3)", "b0"),
        ("carma(4,3)", NAMED_CASES["(4,3)"][1] | {"b0": 9}, {}, "(C6)", "minimum-phase"),
        ("two_rate", {"theta1": -1, "theta2": -3}, {}, "(C5)", "lower order"),
        ("two_rate", {"theta1": -3, "theta2": -0.5}, {}, "(C6)", "Swap"),
        ("two_rate", {"theta1": "-2 - t/1111", "theta2": -3}, {}, "5.3 (b)", "near t = 1111"),
        (REDUNDANT, {"a": 1, "gain": 2}, {}, "(C6)", "gain, variance"),
    ],
)
def test_what_makes_results_meaningless_is_refused(model, curves, changes, condition, words):
    first = findings(model, curves, **changes)[0]
    assert first.refuses
    assert condition in first.condition
    assert words in first.message


HEAVY = {"law": "compound_poisson", "jumps": {"law": "t", "df": 3}}


@pytest.mark.parametrize(
    ("model", "curves", "changes", "condition", "words"),
    [
        ("ou", {"a": "1 + 0.5*sin(t/50) + 0.01*(t > 777)"}, {}, "4.6 (a)", "near t = 777"),
        ("ou", {"a": 0}, {"start": "zero"}, "(C2)", "does not revert"),
        ("ou", {"a": 1}, {"bandwidth": 500}, "Windows", "18 of 101"),
        ("ou", {"a": 1}, {"fixed": {"variance": 2}}, "(M1)", "variance is fixed at 2"),
        ("ou", {"a": 1}, {"bounds": {"a": (1, 2)}}, "3.5 (a)", "on its bounds"),
        ("ou", {"a": 1}, {"noise": HEAVY}, "4.7 (d)", "fourth moment"),
        ("carma(2,0)", {"a1": 1, "a2": "1 + t/1000"}, {}, "(c1)", "only sufficient"),
        ("carma(2,1)", {"a1": 3, "a2": 2, "b0": 1}, {"fixed": {"b0": 1}}, "(C5)", "cancel"),
        (JORDAN, {"a": "1 + t/1000"}, {}, "(e2)", "diagonalizable"),
    ],
)
def test_what_is_only_sufficient_is_noted(model, curves, changes, condition, words):
    found = findings(model, curves, **changes)
    assert not any(finding.refuses for finding in found)
    assert any(condition in each.condition and words in each.message for each in found), found


def test_fixing_a_parameter_restores_identifiability():
    assert findings(REDUNDANT, {"a": 1, "gain": 2}, fixed={"gain": 2}) == []
