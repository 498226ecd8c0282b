"""Which areas there are, and which of them are neighbours."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.graph import Graph
from covidst_dist.data.contiguity import contiguity
from covidst_dist.data.file_settings import options
from covidst_dist.data.filters import filtered
from covidst_dist.data.ids import (
    id_column,
    is_excluded,
    mismatch,
    read_ids,
    same_but_for_case,
    sorted_ids,
)
from covidst_dist.data.maps import Map
from covidst_dist.data.numerals import is_blank
from covidst_dist.data.sources import Reader

_NEIGHBOUR = ("neighbour", "neighbor")


@dataclass(frozen=True, eq=False)
class Region:
    areas: pd.Index
    graph: Graph
    #: The source that decides which areas exist, for messages.
    origin: str
    area_map: Map | None = None

    def names(self, column: str | None) -> pd.Index:
        """The areas, or what a column of the map calls each of them."""
        if column is None:
            return self.areas
        if self.area_map is None:
            raise InputError("`match` names a column of the map. Add a map as `areas`.")
        return self.area_map.names(column)


def find_region(reader: Reader, area_map: Map | None, counted: Array, counts: str) -> Region:
    """The map's areas; without a map, the `counted` ids and those of any list of neighbours."""
    rule, snap = reader.settings.graph, reader.settings.snap
    if area_map:
        areas, origin = area_map.areas, area_map.table.label
        if isinstance(rule, str):
            return Region(areas, contiguity(area_map, rule, snap, reader.notes), origin, area_map)
        return replace(_listed_region(reader, areas, origin, is_closed=True), area_map=area_map)
    areas = sorted_ids(counted)
    # With no map to match, a slip in an id would quietly become another area.
    if len(twins := areas[areas.str.casefold().str.lstrip("0").duplicated(keep=False)]):
        reader.notes.append(
            f"{counts}: ids that differ only in case or leading zeros are taken as separate "
            f"areas: {listed(twins)}."
        )
    if not isinstance(rule, str):
        return _listed_region(reader, areas, counts, is_closed=False)
    reader.notes.append("No area has a neighbour: `data` has no `areas` map and no `graph` file.")
    return Region(areas, Graph(len(areas), []), counts)


def _listed_region(reader: Reader, areas: pd.Index, origin: str, *, is_closed: bool) -> Region:
    source, width = reader.settings.graph, reader.settings.id_width
    table = reader.table(source, "graph", *_NEIGHBOUR)
    table = filtered(table, options(source))
    first = id_column(table, reader.key_names(source, "area"))
    second = table.find(*_NEIGHBOUR)
    if second is None:
        raise InputError(
            f"{table.label} has no column 'neighbour'. A graph file has the header area,neighbour "
            "and one pair of ids a row."
        )
    for name in (first, second):
        codes, ids = table.coded(name)
        if (is_out := (is_excluded(ids, reader.settings) & (ids != ""))[codes]).any():
            table.note(f"left out {is_out.sum():,} pairs with an excluded id in '{name}'.")
            table = table.take(~is_out)
    # An island's blank neighbour may be written NA or 99, which can also be an area's id.
    is_known = pd.Index(table.text(second)).isin({*areas, *table.text(first)} - {""})
    is_pair = ~is_blank(table, second) | is_known
    own = read_ids(table, first, width, reader.settings.aliases)
    others = read_ids(table.take(is_pair), second, width, reader.settings.aliases)
    named = same_but_for_case(table, np.concatenate([own, others]), areas)
    own, others = np.split(named, [len(own)])
    if strays := set(named) - set(areas):
        column = first if strays & set(own) else second
        refusal = mismatch(table, column, named, areas, origin)
        if is_closed:
            raise refusal
        # Ids that are left over on both sides may be one area spelled in two ways.
        if not set(areas) <= set(named):
            raise InputError(f"{refusal} List a true island in a row with a blank neighbour.")
        reader.notes.append(
            f"{table.label} adds areas that have no row in {origin}: {listed(sorted(strays))}."
        )
        areas, origin = sorted_ids(named), table.label
    pairs = np.column_stack([areas.get_indexer(own[is_pair]), areas.get_indexer(others)])
    if (loops := pairs[:, 0] == pairs[:, 1]).any():
        reader.notes.append(
            f"{table.label}: left out the links of {listed(sorted_ids(others[loops]))} to itself."
        )
    return Region(areas, Graph(len(areas), pairs), origin)
