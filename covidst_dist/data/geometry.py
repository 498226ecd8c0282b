"""The polygons that a panel carries, so that a report needs no other file."""

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel

#: All polygons as well-known binary, end to end, and where each one starts and the last ends.
WKB, OFFSETS = "polygon_wkb", "polygon_offsets"
DIMENSIONS = ("polygon_byte", "polygon_boundary")


def with_polygons(panel: Panel, shapes: Array, crs: str | None = None) -> Panel:
    """The panel with these polygons, given in the order of its areas."""
    import shapely

    encoded = shapely.to_wkb(np.asarray(shapes), byte_order=1)
    variables = {
        WKB: xr.Variable(DIMENSIONS[0], np.frombuffer(b"".join(encoded), dtype=np.uint8)),
        OFFSETS: xr.Variable(DIMENSIONS[1], np.cumsum([0, *map(len, encoded)])),
    }
    return Panel(panel.dataset.assign(variables).assign_attrs({"crs": crs} if crs else {}))


def polygons(panel: Panel) -> Array | None:
    """Shapely geometries in the order of the areas, if the panel was built with a map."""
    if WKB not in panel.dataset:
        return None
    import shapely

    parts = np.split(panel.dataset[WKB].values, panel.dataset[OFFSETS].values[1:-1])
    return shapely.from_wkb([part.tobytes() for part in parts])


def crs(panel: Panel) -> str | None:
    """The polygons' reference system, like `EPSG:27700` or as WKT, if the map declared one."""
    return panel.dataset.attrs.get("crs")
