"""Leroux's precision, (lambda R + (1 - lambda) I) / sd^2, unscaled and summing to zero."""

from operator import itemgetter

from scipy import sparse

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field, Structure, sum_of_all
from covidst_dist.model.laplacian import laplacian
from covidst_dist.model.maths import Number, log


def fields(graph: Graph, prefix: str) -> list[Field]:
    spectrum = laplacian(graph).spectrum
    # The zero sum removes one of R's zero eigenvalues.
    zeros = len(graph.component_sizes) - 1

    def log_det(sd: Number, share: Number) -> Number:
        positive = spectrum.weights @ log(share * spectrum.values + 1 - share)
        return positive + zeros * log(1 - share) - 2 * (graph.size - 1) * log(sd)

    structure = Structure(
        [laplacian(graph).root, sparse.eye_array(graph.size, format="csr")],
        lambda sd, share: [share / sd**2, (1 - share) / sd**2],
        log_det,
        sum_of_all(graph.size),
    )
    return [Field("space", "area", structure, itemgetter(f"{prefix}_sd"), f"{prefix}_lambda")]
