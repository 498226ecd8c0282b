"""The shipped studies against long runs of NUTS, and against R-INLA at three times the distance."""

from functools import cache

import pandas as pd
import pytest

import covidst_dist
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests import tolerances
from tests.shared_data import DATA, REFERENCE, needs_data

pytestmark = needs_data

COVARIATES = {
    "england_deaths": ["isol", "hdd", "airq", "pct_85plus_of_65plus"],
    "scotland_lip": ["aff"],
    "toronto": ["pct_higher_education", "pct_immigrants"],
}
WITH_NUTS = [
    ("england_deaths", "bym2"),
    ("scotland_lip", "bym2"),
    ("toronto", "II"),
    ("toronto", "IV"),
]
WITH_INLA = [
    *(("england_deaths", name) for name in ("glm", "iid", "icar", "leroux", "bym", "bym2")),
    *(("scotland_lip", name) for name in ("icar", "bym2")),
    *(("toronto", name) for name in ("none", "I", "II", "III", "IV")),
]
OUR_NAMES = {
    "sd_space": "space_sd",
    "sd_icar": "space_sd",
    "sd_iid": "space_iid_sd",
    "phi": "space_phi",
    "lambda": "space_lambda",
    "sd_time": "time_sd",
    "sd_interaction": "interaction_sd",
}


@cache
def panel(dataset):
    data = {"counts": DATA / dataset / "areas.csv", "areas": DATA / dataset / "areas.gpkg"}
    if dataset == "toronto":
        data |= {
            "counts": DATA / dataset / "counts.csv",
            "covariates": [data["counts"]],
            "weeks": ["2020-03-01", "2020-09-20"],
        }
    return covidst_dist.ingest({"data": data})


@cache
def fit(dataset, name):
    terms = {"space": name.replace("glm", "none")}
    if dataset == "toronto":
        terms = {"space": "bym2", "time": "rw1", "interaction": name}
    return evaluate(Model(covariates=COVARIATES[dataset], **terms), panel(dataset))


def rows(file, dataset, name):
    table = pd.read_csv(REFERENCE / f"{file}.csv", keep_default_na=False, na_values="")
    table = table[(table["dataset"] == dataset) & (table["model"] == name)]
    if "parameter" in table:
        table["name"] = table["parameter"].replace(OUR_NAMES)
    return table


@pytest.mark.parametrize(("dataset", "name"), WITH_NUTS)
def test_against_nuts(dataset, name):
    # Toronto's reference runs are short, so their tolerances are doubled.
    ours, slack = fit(dataset, name), 2 if dataset == "toronto" else 1
    assert ours.verdict.status == "ok"
    tolerances.assert_criteria_near(
        ours.criteria, rows("nuts_criteria", dataset, name).iloc[0], slack
    )
    tolerances.assert_coefficients_near(
        ours.coefficients, rows("nuts_coefficients", dataset, name), slack
    )
    tolerances.assert_hyperparameters_near(
        ours.hyperparameters, rows("nuts_hyperparameters", dataset, name), slack
    )


@pytest.mark.parametrize(("dataset", "name"), WITH_INLA)
def test_against_r_inla(dataset, name):
    ours = fit(dataset, name)
    tolerances.assert_coefficients_near(
        ours.coefficients, rows("inla_coefficients", dataset, name), 3
    )
    if name != "glm":
        tolerances.assert_hyperparameters_near(
            ours.hyperparameters, rows("inla_hyperparameters", dataset, name), 3
        )


@pytest.mark.parametrize(("dataset", "name"), WITH_NUTS)
def test_log_risks_against_r_inla(dataset, name):
    table = pd.read_csv(REFERENCE / f"log_risk_{dataset}_{name}.csv.gz", dtype={"area": str})
    grid = table.assign(week=table.get("week", 0)).pivot(index="area", columns="week")
    grid = grid.loc[panel(dataset).areas]
    tolerances.assert_risks_near(fit(dataset, name), grid["mean"].values, grid["sd"].values, 3)


def test_the_leave_one_out_score_is_that_of_refits():
    # 56 refits by R-INLA, each without one count, give 158.35.
    assert fit("scotland_lip", "icar").criteria["ls"] == pytest.approx(158.35, abs=1)
