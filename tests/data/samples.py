"""Small inputs for the tests of the data layer."""

from pathlib import Path

import geopandas
import pandas as pd
import pytest
import shapely

from covidst_dist.core.errors import InputError
from covidst_dist.data.ingest import build_panel
from covidst_dist.data.settings import DataSettings


def build(base=Path(), /, *, used=(), continuous=False, **settings):
    return build_panel(DataSettings(**settings), base, used=used, continuous=continuous)


def refusal(*base, **settings):
    with pytest.raises(InputError) as raised:
        build(*base, **settings)
    return str(raised.value)


def map_of(**shapes):
    return geopandas.GeoDataFrame({"area": list(shapes)}, geometry=list(shapes.values()))


def square(x, y=0):
    return shapely.box(x, y, x + 1, y + 1)


def chain(*ids):
    return map_of(**{area: square(x) for x, area in enumerate(ids)})


def one_period(ids, count=1, population=100, **columns):
    return pd.DataFrame({"area": list(ids), "count": count, "population": population, **columns})


def weekly(count, ids="A", first="2020-03-02", **columns):
    """Rows by area, then week."""
    weeks = pd.date_range(first, periods=len(count) // len(ids), freq="7D")
    keys = pd.MultiIndex.from_product([list(ids), weeks], names=["area", "week"])
    return pd.DataFrame({"count": count, "population": 100, **columns}, keys).reset_index()


def links(panel):
    return {"-".join(panel.areas[pair]) for pair in panel.graph.edges}


def notes(panel):
    return " ".join(panel.dataset.attrs["notes"])


def days(panel):
    return list(panel.weeks.strftime("%Y-%m-%d"))


def rows(header, *records):
    return pd.DataFrame(records, columns=header.split())


def people(ids="AB"):
    return pd.DataFrame({"area": list(ids), "population": 100})
