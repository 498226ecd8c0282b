"""A real map that needs no download."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from covidst_dist.core.errors import InputError

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def example_map() -> "GeoDataFrame":
    """North Carolina's 100 counties, from libpysal. Births in 1974-84 stand in for `population`."""
    import geopandas

    # Importing libpysal takes over a second, and only its folder is needed.
    package = find_spec("libpysal")
    if package is None or package.origin is None:
        raise InputError("The example map comes with libpysal. Run `pip install libpysal`.")
    counties = geopandas.read_file(Path(package.origin).parent / "examples/sids2/sids2.shp")
    columns = {
        "area": counties["FIPS"],
        "name": counties["NAME"],
        "population": counties["BIR74"] + counties["BIR79"],
    }
    # The file declares no reference system; its coordinates are NAD27 degrees.
    example = geopandas.GeoDataFrame(columns, geometry=counties.geometry, crs="EPSG:4267")
    return example.sort_values("area", ignore_index=True)
