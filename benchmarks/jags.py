"""The whole model of clustered coefficients in JAGS, written as a WinBUGS user would write it."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.threads import in_threads
from covidst_dist.inference.groups.design import Data
from covidst_dist.inference.groups.sampler import CHAINS
from covidst_dist.inference.groups.sweep import Record
from covidst_dist.model.groups import GroupedModel, path_effects
from covidst_dist.model.laplacian import laplacian

#: The `prior` that the model below states. It also needs `space: bym`, `time: [ar1, iid]`, and a
#: connected map.
PRIOR = {"uniform_sd": [0, 5], "time_rho": "uniform_positive"}

# JAGS has no iCAR. Zeros observed along the edges give its kernel, and a Poisson zero its constant.
_MODEL = """model {
  for (i in 1:n) {
    for (t in 1:T) {
      eta[i, t] <- inprod(x[i, , t], beta[z[i], , t]) + v[i] + u[i] + h[t] + g[t]
      y[i, t] ~ dpois(E[i, t] * exp(eta[i, t]))
    }
    z[i] ~ dcat(w[i, ])
    u[i] ~ dnorm(0, pow(sd[2], -2))
    v[i] ~ dnorm(0, 1.0E-8)
  }
  level ~ dnorm(mean(v), 0.001)
  for (e in 1:edges) { along[e] ~ dnorm(v[a[e]] - v[b[e]], scale * pow(sd[1], -2)) }
  constant ~ dpois(1.0E4 - (edges - n + 1) * log(sd[1]))
  for (k in 1:4) { sd[k] ~ dunif(0, 5) }
  r ~ dunif(0, 1)
  h[1] ~ dnorm(0, pow(sd[3], -2))
  for (t in 2:T) { h[t] ~ dnorm(r * h[t - 1], pow(sd[3], -2) / (1 - r * r)) }
  for (t in 1:T) { g[t] ~ dnorm(0, pow(sd[4], -2)) }
  se ~ dunif(0, 5)
  for (p in 1:P) { odds[p] ~ dnorm(0, 1 / 2.25) }
  for (s in 1:S) {
    sm[s] ~ dunif(0, 5)
    sw[s] ~ dunif(0, 5)
    for (e in 1:edges) { alongs[e, s] ~ dnorm(m[a[e], s] - m[b[e], s], scale) }
    centre[s] <- mean(m[, s])
    for (i in 1:n) {
      m[i, s] ~ dnorm(0, 1.0E-8)
      lw[i, s] ~ dnorm(sm[s] * (m[i, s] - centre[s]), pow(sw[s], -2))
      w[i, s] <- exp(lw[i, s])
    }
    for (p in 1:P) {
      own[s, p] ~ dnorm(odds[p], pow(se, -2))
      d[s, p] ~ dbern(ilogit(own[s, p]))
      sl[s, p] ~ dunif(0, 1)
      rho[s, p] ~ dunif(0, 1)
      lam[s, p, 1] ~ dnorm(0, (1 - pow(rho[s, p], 2)) * pow(sl[s, p], -2))
      for (t in 2:T) { lam[s, p, t] ~ dnorm(rho[s, p] * lam[s, p, t - 1], pow(sl[s, p], -2)) }
      for (t in 1:T) { beta[s, p, t] <- d[s, p] * lam[s, p, t] }
    }
  }
}"""
_MONITORED = ("z", "d", "beta", "sd", "r", "v", "eta")


def run_jags(
    latent: GroupedModel, group: Array, paths: Array, sweeps: int, thinning: int = 1
) -> Record:
    """Chains from these groups and paths, after as many sweeps of warm-up. They share the cores."""
    data, graph = Data.of(latent), latent.support.graph
    (n, columns, weeks), groups, edges = data.covariates.shape, latent.groups, len(graph.edges)
    given = {
        **{"n": n, "P": columns, "T": weeks, "S": groups, "edges": edges},
        **{"x": data.covariates, "y": data.y, "E": data.size},
        **{"a": graph.edges[:, 0] + 1, "b": graph.edges[:, 1] + 1},
        **{"along": np.zeros(edges), "alongs": np.zeros((edges, groups)), "level": 0},
        **{"constant": 0, "scale": laplacian(graph).scale_factors[0]},
    }
    shapes = (n,), (groups, columns), (groups, columns, weeks), (4,), (), (n,), (n, weeks)

    levels = (data.peak - path_effects(data.covariates, group, paths)).mean(axis=1)

    def chain(seed: int) -> list[Array]:
        start = {"z": group + 1, "d": paths.any(axis=2) * 1, "lam": paths, "sd": np.full(4, 0.3)}
        start |= {"sl": np.full(shapes[1], 0.2), "v": levels, ".RNG.seed": seed + 1}
        script = [
            *("model in model.bug", "data in data.R", "compile", "parameters in start.R"),
            *("initialize", f"adapt {sweeps // 2}", f"update {sweeps // 2}"),
            *(f"monitor {name}, thin({thinning})" for name in _MONITORED),
            *(f"update {sweeps}", "coda *", "exit"),
        ]
        files = {
            "model.bug": _MODEL,
            "data.R": _dump(given),
            "start.R": _dump(start) + '".RNG.name" <- "base::Mersenne-Twister"\n',
            "script": "\n".join(script) + "\n",
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_text(content)
            done = subprocess.run(["jags", "script"], cwd=folder, capture_output=True, text=True)
            if not Path(folder, "CODAchain1.txt").exists():
                raise RuntimeError(f"JAGS failed: {done.stdout}{done.stderr}")
            values = pd.read_csv(Path(folder, "CODAchain1.txt"), sep=r"\s+", header=None)[1]
        rows = values.to_numpy().reshape(-1, sweeps // thinning)
        parts = np.split(rows, np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1])
        return [p.T.reshape(-1, *s, order="F") for p, s in zip(parts, shapes, strict=True)]

    chains = list(in_threads(chain, range(CHAINS)))
    z, d, beta, sd, rho, level, eta = (np.stack(parts) for parts in zip(*chains, strict=True))
    log_likelihood = (data.y * eta - data.size * np.exp(eta)).sum(axis=(2, 3))
    values = np.dstack([sd[..., :3], rho, sd[..., 3]])
    # The hyperparameters are on their own scales, which changes no rank.
    return Record(
        z.astype(int) - 1, d, beta, values, level.mean(axis=2), None, None, eta, log_likelihood
    )


def _dump(values: dict) -> str:
    """In the form of R's `dump`."""
    lines = []
    for name, value in values.items():
        array = np.asarray(value)
        numbers = f"c({', '.join(map(repr, array.ravel('F').tolist()))})"
        if array.ndim > 1:
            numbers = f"structure({numbers}, .Dim = c({', '.join(map(str, array.shape))}))"
        lines.append(f'"{name}" <- {numbers}\n')
    return "".join(lines)
