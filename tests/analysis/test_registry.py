import pickle
import subprocess
import sys

import numpy as np
import pytest

from covidst_dist.analysis.registry import ANALYSES, check_analyses, parse_analyses
from covidst_dist.core.errors import InputError
from tests.analysis.made_up import path_panel

COLUMN_OPTIONS = {
    "correlation_screening": {"candidates": ["x"]},
    "variable_selection": {"candidates": ["x"]},
    "risk_by_group": {"by": ["x"]},
    "regional_risk": {"by": "x"},
    "increments": {"x": 10},
}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_request_states_its_needs_and_can_be_sent_to_a_worker(name):
    entry = {name: COLUMN_OPTIONS[name]} if name in COLUMN_OPTIONS else name
    (request,) = parse_analyses([entry])
    assert request.name == name
    assert request.columns == (("x",) if name in COLUMN_OPTIONS else ())
    assert request.needs_later_weeks == (name == "later_weeks")
    assert pickle.loads(pickle.dumps(request)) == request


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (["joinpoint"], "Did you mean 'joinpoints'"),
        ([{"joinpoints": {"permutation": 99}}], "Did you mean 'permutations'"),
        ([{"joinpoints": {"significance": 5}}], "'significance': Input should be less than 1"),
        ([{"joinpoints": 5}], "take the form"),
        (["variable_selection"], "'candidates': Field required"),
        (
            [{"variable_selection": {"candidates": "x"}}],
            "'candidates': Input should be a valid list",
        ),
        ([{"joinpoints": None, "area_trends": None}], "a name or"),
        ([{"increments": {"pm25": 0}}], "'pm25': Input should be greater than 0"),
        (["increments"], "at least 1 item"),
        ([3], "a name or"),
        (["risk_classes", {"risk_classes": {"extreme": 2}}], "more than once"),
    ],
)
def test_bad_entries_are_refused(entries, message):
    with pytest.raises(InputError, match=message):
        parse_analyses(entries)


@pytest.mark.parametrize(
    ("entry", "weeks", "message"),
    [
        ("joinpoints", 1, "at least 5 weeks"),
        ("suppression_bias", 2, "needs both suppressed and exact counts"),
        ("area_trends", 1, "at least 2 weeks"),
        ({"joinpoints": {"spacing": 4}}, 8, "Lower 'spacing'"),
        ({"joinpoints": {"permutations": 99}}, 30, "100 or more"),
    ],
)
def test_an_analysis_that_cannot_run_is_refused_beforehand(entry, weeks, message):
    with pytest.raises(InputError, match=message):
        check_analyses(parse_analyses([entry]), path_panel(np.ones((3, weeks))))


def test_reading_a_sweep_file_loads_no_compiler():
    code = (
        "import sys; from covidst_dist.analysis.registry import parse_analyses;"
        "parse_analyses(['joinpoints', 'later_weeks', 'relative_risks', 'risk_classes']);"
        "parse_analyses(['class_differences', {'risk_by_group': {'by': 'x'}}]);"
        "print(sorted({'numba', 'jax', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
