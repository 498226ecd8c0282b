"""A real map that needs no download."""

from importlib.metadata import distribution
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_COUNTIES = "libpysal/examples/sids2/sids2.shp"


def example_map() -> "GeoDataFrame":
    """North Carolina's 100 counties, from libpysal. Births in 1974-84 stand in for `population`."""
    import geopandas

    # Importing libpysal takes over a second, and only this file is needed.
    counties = geopandas.read_file(distribution("libpysal").locate_file(_COUNTIES))
    columns = {
        "area": counties["FIPS"],
        "name": counties["NAME"],
        "population": counties["BIR74"] + counties["BIR79"],
    }
    # The file declares no reference system; its coordinates are NAD27 degrees.
    example = geopandas.GeoDataFrame(columns, geometry=counties.geometry, crs="EPSG:4267")
    return example.sort_values("area", ignore_index=True)
