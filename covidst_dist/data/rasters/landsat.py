"""Land surface temperature from Level-1 Landsat scenes, by the radiative transfer equation.

The emissivity comes from thresholds of the vegetation index (Sobrino's method).
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.data.dates import read_dates
from covidst_dist.data.numerals import read_numbers
from covidst_dist.data.rasters.images import layers_of, open_image
from covidst_dist.data.rasters.layers import Layer, Window
from covidst_dist.data.rasters.settings import Raster
from covidst_dist.data.tables import Table

#: The red, near infrared and thermal bands of each satellite, and the thermal band's K1 and K2.
_SATELLITES = {
    "LANDSAT_5": (("3", "4", "6"), None),
    "LANDSAT_7": (("3", "4", "6_VCID_1"), (666.09, 1282.71)),
    "LANDSAT_8": (("4", "5", "10"), (774.8853, 1321.0789)),
    "LANDSAT_9": (("4", "5", "10"), None),
}
#: Collection 2 flags fill, dilated cloud, cirrus, cloud and shadow; collection 1, fill and cloud.
_QUALITY_MASKS = {"FILE_NAME_QUALITY_L1_PIXEL": 0b11111, "FILE_NAME_BAND_QUALITY": 0b10001}
_ATMOSPHERE = ("transmittance", "upwelling", "downwelling")


def surface_temperature(
    radiance: Array, red: Array, infrared: Array, atmosphere: Array, k1: float, k2: float
) -> Array:
    """In degrees Celsius, from the thermal radiance at the sensor and two reflectances."""
    transmittance, upwelling, downwelling = atmosphere
    with np.errstate(divide="ignore", invalid="ignore"):
        vegetation = (infrared - red) / (infrared + red)
        mixed = 0.986 + 0.004 * np.minimum((vegetation - 0.2) / 0.3, 1) ** 2
        emissivity = np.where(vegetation < 0.2, 0.979 - 0.035 * red, mixed)
        reflected = transmittance * (1 - emissivity) * downwelling
        emitted = (radiance - upwelling - reflected) / (transmittance * emissivity)
        return k2 / np.log1p(k1 / np.where(emitted > 0, emitted, np.nan)) - 273.15


@dataclass(frozen=True)
class _Scene:
    """A scene's metadata file, `..._MTL.txt`."""

    path: Path
    entries: dict[str, str]

    def text(self, key: str) -> str:
        if key not in self.entries:
            raise InputError(
                f"{self.path.name} has no {key}. Give a Level-1 scene's _MTL.txt file."
            )
        return self.entries[key]

    def number(self, key: str, default: float | None = None) -> float:
        try:
            return float(default if default and key not in self.entries else self.text(key))
        except InputError:
            raise
        except ValueError:
            raise InputError(f"{self.path.name}: {key} is not a number. Fetch it again.") from None

    def band(self, key: str) -> Layer:
        path = self.path.with_name(Path(self.text(key)).name)
        if not path.exists():
            raise InputError(f"{self.path.name} needs {path.name}. Put it in the same folder.")
        return layers_of(open_image(path), Raster(path=path), path.name)[0]

    def gains(self, quantity: str, band: str) -> tuple[float, float]:
        return self.number(f"{quantity}_MULT_BAND_{band}"), self.number(
            f"{quantity}_ADD_BAND_{band}"
        )


def scene_layer(path: Path, atmospheres: Table) -> Layer:
    scene = _read_scene(path)
    (red, infrared, thermal), constants = _SATELLITES[scene.text("SPACECRAFT_ID")]
    k1, k2 = (
        scene.number(f"K{at + 1}_CONSTANT_BAND_{thermal}", constants and constants[at])
        for at in range(2)
    )
    gains = [
        scene.gains("RADIANCE", thermal),
        *(scene.gains("REFLECTANCE", b) for b in (red, infrared)),
    ]
    sun = np.sin(np.radians(scene.number("SUN_ELEVATION")))
    if sun <= 0:
        raise InputError(f"{path.name} is a night scene, which shows no vegetation. Leave it out.")
    quality = next(filter(scene.entries.get, _QUALITY_MASKS), next(iter(_QUALITY_MASKS)))
    flags = scene.band(quality)
    bands = [scene.band(f"FILE_NAME_BAND_{band}") for band in (thermal, red, infrared)]
    if any(band.lattice != flags.lattice for band in bands):
        raise InputError(f"The bands of {path.name} lie on different grids. Clip them alike.")
    day = np.datetime64(scene.text("DATE_ACQUIRED"), "D")
    atmosphere = _atmosphere(atmospheres, day, path.name)

    def read(window: Window) -> Array:
        stored = [band.read(window) for band in bands]
        radiance, *light = (gain * it + add for (gain, add), it in zip(gains, stored, strict=True))
        celsius = surface_temperature(radiance, light[0] / sun, light[1] / sun, atmosphere, k1, k2)
        is_clear = (
            np.nan_to_num(flags.read(window), nan=1).astype(int) & _QUALITY_MASKS[quality] == 0
        )
        return np.where(is_clear & (np.minimum.reduce(stored) > 0), celsius, np.nan)

    return Layer(path.name, day, flags.lattice, read)


def _read_scene(path: Path) -> _Scene:
    with path.open(encoding="latin-1") as file:
        pairs = re.findall(r'(\w+) *= *"?([^"\n]*?)"? *$', file.read(1_000_000), re.MULTILINE)
    # A Level-2 file repeats keys for the Level-1 scene that it came from.
    scene = _Scene(path, dict(reversed(pairs)))
    if scene.text("SPACECRAFT_ID") not in _SATELLITES:
        raise InputError(
            f"{path.name} is of {scene.text('SPACECRAFT_ID')}. Use Landsat 5, 7, 8 or 9."
        )
    if scene.entries.get("PROCESSING_LEVEL", "").startswith("L2"):
        raise InputError(
            f"{path.name} is a Level-2 scene, whose ST band is a temperature already. Give that "
            "band as `path`, with its `scale` and `offset` and no `atmosphere`."
        )
    if not re.fullmatch(r"\d{4}-(0\d|1[0-2])-[0-3]\d", scene.text("DATE_ACQUIRED")):
        raise InputError(f"{path.name}: DATE_ACQUIRED is not a date. Fetch it again.")
    return scene


def _atmosphere(table: Table, day: np.datetime64, scene: str) -> Array:
    dated = table.require("date", "atmosphere")
    if (rows := read_dates(table, dated) == day).sum() != 1:
        raise table.fault(dated, f"{scene} needs one row for {day}, and {rows.sum()} are there.")
    row = table.take(rows)
    values = np.array([read_numbers(row, row.require(it, "atmosphere"))[0] for it in _ATMOSPHERE])
    if not (0 < values[0] <= 1 and (values >= 0).all()):
        raise InputError(
            f"{table.label}, {day}: give a transmittance above 0 and up to 1, and radiances from 0 "
            "up, in W / (m2 sr um)."
        )
    return values
