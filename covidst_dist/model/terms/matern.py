"""A Matern field of smoothness 1 on a mesh (Lindgren, Rue and Lindstrom 2011).

The precision is (kappa^4 C + 2 kappa^2 G + G C^-1 G) / (4 pi kappa^2 sd^2), where kappa is
sqrt(8) / range. At that range, in km, the correlation has fallen to 0.14.
"""

from operator import itemgetter

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field, Structure, no_sums
from covidst_dist.model.maths import Number, log
from covidst_dist.model.mesh import Mesh


def roots(mass: Array, gradients: sparse.csr_array) -> list[sparse.csr_array]:
    curvatures = sparse.diags_array(mass**-0.5) @ (gradients.T @ gradients)
    return [sparse.diags_array(mass**0.5, format="csr"), gradients, sparse.csr_array(curvatures)]


def weights(sd: Number, reach: Number) -> list[Number]:
    kappa_squared = 8 / reach**2
    return [share / (4 * np.pi * sd**2) for share in (kappa_squared, 2, 1 / kappa_squared)]


def structure(mesh: Mesh) -> Structure:
    size, spectrum = len(mesh.nodes), mesh.spectrum

    def log_det(sd: Number, reach: Number) -> Number:
        kappa_squared = 8 / reach**2
        shifted = spectrum.weights @ log(spectrum.values + kappa_squared) + log(kappa_squared)
        return 2 * shifted - size * log(kappa_squared * sd**2)

    return Structure(
        roots(*mesh.elements), weights, log_det, no_sums(size), typical_shape=mesh.reach
    )


def fields(mesh: Mesh, prefix: str) -> list[Field]:
    sd, reach = itemgetter(f"{prefix}_sd"), f"{prefix}_range"
    return [
        Field("space", "area", structure(mesh), sd, reach, loadings=mesh.loadings(mesh.locations))
    ]
