"""The intrinsic CAR, scaled and summing to zero in each component. An island is independent."""

from operator import itemgetter

import numpy as np
from scipy import sparse

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field, Structure, fixed_shape
from covidst_dist.model.laplacian import laplacian


def structure(graph: Graph) -> Structure:
    scale = laplacian(graph).scale_factors[graph.component]
    differences = laplacian(graph).root @ sparse.diags_array(np.sqrt(scale))
    identity = sparse.eye_array(graph.size, format="csr")
    root = sparse.vstack([differences, identity[graph.is_island]], "csr")
    members = sparse.csr_array((np.ones(graph.size), (graph.component, np.arange(graph.size))))
    return fixed_shape(root, members[graph.component_sizes > 1])


def fields(graph: Graph, prefix: str) -> list[Field]:
    return [Field("space", "area", structure(graph), itemgetter(f"{prefix}_sd"))]
