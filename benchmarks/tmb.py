"""The fast engine beside TMB, which needs R with the packages TMB and RcppEigen.

TMB gets the same fields and priors. It finds the hyperparameters' mode under a Laplace
approximation and gives standard errors; it neither integrates over them nor scores the fit. Its
time leaves out starting R, reading the data and compiling the model. Our whole fit is set
beside it, and so is the part of ours that does TMB's job: the mode, with every variance there.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import io, sparse
from threadpoolctl import threadpool_limits

import covidst_dist
from benchmarks.fits import ENGLAND, TORONTO, real, seconds
from benchmarks.inputs import simulated
from benchmarks.tables import Rows, show
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.forecasters.latent import fit_at_mode
from covidst_dist.model.laplacian import laplacian
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model

_TEMPLATE = """
#include <TMB.hpp>
template <class Type> Type objective_function<Type>::operator()() {
  DATA_VECTOR(y); DATA_VECTOR(expected); DATA_VECTOR(rank); DATA_IVECTOR(field);
  DATA_SPARSE_MATRIX(design); DATA_SPARSE_MATRIX(structure);
  PARAMETER_VECTOR(x); PARAMETER_VECTOR(log_sd);
  vector<Type> eta = design * x, pull = structure * x, precision = exp(-2 * log_sd);
  Type loss = (expected * exp(eta) - y * eta).sum();
  loss += ((rank - 1) * log_sd + 4.60517 * exp(log_sd)).sum();
  for (int i = 0; i < x.size(); i++)
    loss += x(i) * pull(i) * (field(i) < log_sd.size() ? precision(field(i)) : Type(1e-3)) / 2;
  return loss;
}
"""
_SCRIPT = """
suppressMessages({library(TMB); library(Matrix)})
if (!file.exists(dynlib("model"))) compile("model.cpp", "-O2")
dyn.load(dynlib("model"))
data <- sapply(c("y", "expected", "rank", "field"), scan, quiet = TRUE, simplify = FALSE)
for (name in c("design", "structure")) data[[name]] <- readMM(paste0(name, ".mtx"))
start <- list(x = 0 * data$field, log_sd = 0 * data$rank - 1)
taken <- system.time({
  model <- MakeADFun(data, start, random = "x", DLL = "model", silent = TRUE)
  nlminb(model$par, model$fn, model$gr)
  found <- sdreport(model)
})[["elapsed"]]
writeLines(format(c(taken, tail(found$par.random, 1))), "answer")
"""


def _by_tmb(folder: Path, model: Model, panel: Panel) -> tuple[float, float]:
    """The time, and the last coefficient. A slight ridge stands in for the zero sums."""
    latent = LatentModel(model, panel)
    counts, fields = latent.observations, latent.fields
    design = sparse.hstack([latent.field_design, sparse.csr_array(latent.regression.matrix)], "csr")
    structure = latent.root.T @ latent.root + 1e-6 * sparse.eye_array(latent.size)
    for name, matrix in {"design": design[counts.cells], "structure": structure}.items():
        io.mmwrite(folder / f"{name}.mtx", matrix, symmetry="general")
    sizes = [*(field.size for field in fields), len(latent.regression.terms)]
    vectors = {
        "y": counts.y,
        "expected": counts.size,
        "rank": [field.rank for field in fields],
        "field": np.repeat(np.arange(len(sizes)), sizes),
    }
    for name, values in vectors.items():
        np.savetxt(folder / name, values)
    subprocess.run(["Rscript", "fit.R"], cwd=folder, check=True, capture_output=True)
    taken, coefficient = np.loadtxt(folder / "answer")
    return taken, coefficient


def _seconds_to_mode(model: Model, panel: Panel) -> float:
    laplacian.cache_clear()
    with threadpool_limits(1, "blas"):
        started = time.perf_counter()
        fit_at_mode(LatentModel(model, panel))
        return time.perf_counter() - started


def tmb() -> Rows:
    if not shutil.which("Rscript"):
        yield ["Skipped: R is not installed."]
        return
    spatial = Model(covariates=["x"], space="bym")
    weekly = Model(covariates=["x"], space="bym", time="rw1", interaction="I")
    toronto = real("toronto", ("2020-03-01", "2020-09-20"))
    cases = [
        ("Scotland", Model(covariates=["aff"], space="bym"), real("scotland_lip")),
        ("England's deaths", Model(covariates=ENGLAND, space="bym"), real("england_deaths")),
        ("Toronto", Model(**weekly.settings() | {"covariates": TORONTO}), toronto),
        ("Simulated", spatial, simulated(spatial, 30_000, seed=7)),
        ("Simulated", weekly, simulated(weekly, 600, 80, seed=7)),
    ]
    times = ["Our whole fit (s)", "Our mode (s)", "TMB (s)", "Ratio to the fit", "To the mode"]
    yield ["Data", "Areas x weeks", *times, "Gap in a coefficient (sds)"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.cpp").write_text(_TEMPLATE)
        Path(scratch, "fit.R").write_text(_SCRIPT)
        for name, model, panel in cases:
            theirs, coefficient = _by_tmb(Path(scratch), model, panel)
            last, ours = covidst_dist.fit(model, panel).coefficients.iloc[-1], seconds(model, panel)
            to_mode = _seconds_to_mode(model, panel)
            figures = [f"{each:.3f}" for each in (ours, to_mode, theirs)]
            figures += [f"{theirs / each:.1f}" for each in (ours, to_mode)]
            gap = f"{abs(coefficient - last['mean']) / last['sd']:.2f}"
            yield [name, "{:,} x {}".format(*panel.shape), *figures, gap]


if __name__ == "__main__":
    show(tmb())
