"""An effect for each cluster of areas, from the family of the spatial term."""

from dataclasses import replace

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field, Loadings
from covidst_dist.model.terms import Term


def graph_of(clusters: Array, graph: Graph) -> Graph:
    """Two clusters are neighbours when any of their areas are."""
    return Graph(int(clusters.max()) + 1, clusters[graph.edges])


def fields(clusters: Array, among_clusters: Graph, family: Term) -> list[Field]:
    loadings = Loadings(clusters[:, None], np.ones((len(clusters), 1)))
    on_clusters = family.fields(among_clusters, "cluster")
    return [replace(field, term="cluster", loadings=loadings) for field in on_clusters]
