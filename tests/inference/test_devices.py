import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import sparse

from benchmarks import gpu
from benchmarks.inputs import random_map
from covidst_dist.inference.solvers import block_algebra, spatial_systems
from covidst_dist.model.laplacian import Laplacian

NOT_IN_A_BARE_CONTAINER = (
    "dask distributed geopandas jinja2 libpysal pydantic rich shapely threadpoolctl typer yaml zarr"
)


@pytest.mark.skipif(gpu.find_gpu() is None, reason="JAX finds no GPU.")
@pytest.mark.parametrize("solver", gpu.TOLERANCE)
def test_a_gpu_gives_the_cpus_answers(solver):
    assert gpu.compare(gpu.find_gpu(), solver, 60, 12)[2] <= gpu.TOLERANCE[solver]


def test_the_device_check_runs_with_the_engines_libraries_alone():
    """A second CPU device stands in for the GPU."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys({NOT_IN_A_BARE_CONTAINER.split()}))
import jax
from benchmarks import gpu
for solver, tolerance in gpu.TOLERANCE.items():
    assert gpu.compare(jax.devices("cpu")[1], solver, 12, 4)[2] <= tolerance
"""
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment, check=True
    )


@pytest.mark.parametrize(
    "root_of", [block_algebra._inverse_root, block_algebra._inverse_root_by_halves]
)
def test_the_gpus_and_the_cpus_block_inverse(root_of):
    rows = np.random.default_rng(0).normal(size=(200, 101))
    with jax.enable_x64():
        root, log_det = jax.device_get(jax.jit(root_of)(rows.T @ rows))
    np.testing.assert_allclose(root.T @ root, np.linalg.inv(rows.T @ rows), atol=1e-13)
    assert log_det == pytest.approx(np.linalg.slogdet(rows.T @ rows)[1])


@pytest.mark.parametrize("kind", [spatial_systems.SparseSystems, spatial_systems.BandedSystems])
def test_the_gpus_and_the_cpus_spatial_systems(kind):
    rng, graph = np.random.default_rng(0), random_map(300)
    laplacian = Laplacian(graph).root.T @ Laplacian(graph).root
    lower, sites = sparse.tril(laplacian, format="coo"), rng.gamma(2, 1, 300)
    fixed = np.where(lower.row == lower.col, sites[lower.row], 0)
    scales, starts, right = np.array([0.1, 3, 50]), [0, 1, 12, 20], rng.normal(size=(300, 20, 2))
    with jax.enable_x64():
        solved = kind(lower).factorise(lower.data, fixed, scales, starts)(jax.numpy.asarray(right))
    for mode, scale in enumerate(np.repeat(scales, np.diff(starts))):
        matrix = scale * laplacian.toarray() + np.diag(sites)
        np.testing.assert_allclose(matrix @ np.asarray(solved)[:, mode], right[:, mode], atol=1e-10)
