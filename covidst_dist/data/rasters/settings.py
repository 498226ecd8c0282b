"""One entry of `rasters` under `data`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from covidst_dist.data.file_settings import (
    FINDING,
    Block,
    Crs,
    OptionalSource,
    Place,
    check_settings_apply,
)

Finite = Annotated[float, Field(allow_inf_nan=False)]


class Raster(Block):
    #: One file, a pattern in which `{date}` and `*` stand for parts of names, or an xarray object.
    path: Place
    variable: str | None = None
    band: Annotated[int, Field(ge=1)] | None = None
    #: The coordinates of a table of grid points, or of a NetCDF file that does not mark them.
    x: str | None = None
    y: str | None = None
    crs: Crs | None = None
    nodata: float | None = None
    scale: Finite | None = None
    offset: Finite | None = None
    cells: Literal["centres", "overlap"] = "centres"
    gaps: Literal["missing", "nearest"] | None = None
    over_time: Literal["mean", "sum"] = "mean"
    fill: Literal["none", "previous", "interpolate"] = "none"
    #: With this table of each scene's atmosphere, `path` names Landsat metadata files.
    atmosphere: OptionalSource = None

    @model_validator(mode="before")
    @classmethod
    def _a_lone_source_is_the_path(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"path": given}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_settings_apply(self.atmosphere, "atmosphere", *FINDING)
        if (self.x is None) != (self.y is None):
            raise ValueError("Give both `x` and `y`.")
        own = (self.variable, self.band, self.x, self.crs, self.nodata, self.scale, self.offset)
        if self.atmosphere is not None and any(setting is not None for setting in own):
            raise ValueError("A Landsat scene states its own bands, scales and reference system.")
        return self
