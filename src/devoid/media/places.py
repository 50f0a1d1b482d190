"""A position to the names of its town, region and country, offline, from GeoNames' towns."""

import math
from functools import cache
from pathlib import Path

import numpy as np

TOWNS = Path(__file__).with_name("towns.npz")
_CITY_SIZES = 1_000_000, 100_000  # inhabitants. The nearest city of each size is looked up.
_NEARBY, _OFFSHORE = 30, 200  # kilometres, within which a town lends its own name, and its country's


@cache
def _towns() -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Latitudes and longitudes; populations; and each town, county, state and country, joined by tabs."""
    with np.load(TOWNS) as table:
        return table["positions"], table["populations"], table["names"].tobytes().decode().split("\n")


def names_of(latitude: float, longitude: float) -> list[str]:
    """The town first and the country last. A city is the town of all its districts. Empty far from land."""
    (latitudes, longitudes), populations, names = _towns()
    across = np.abs(longitudes - longitude)
    across = np.minimum(across, 360 - across) * math.cos(math.radians(latitude))
    kilometres = 111 * np.sqrt((latitudes - latitude) ** 2 + across**2)
    nearest = kilometres.argmin()
    if kilometres[nearest] > _OFFSHORE:
        return []
    # The largest towns come first in the table.
    larger = [kilometres[: np.count_nonzero(populations >= size)].argmin() for size in _CITY_SIZES]
    # A city's radius grows with the root of its population: 3 km for 100,000 people, and 9 km for a million.
    towns = [city for city in larger if kilometres[city] < 0.009 * math.sqrt(populations[city])]
    if kilometres[nearest] < _NEARBY:
        towns.append(nearest)
    own_names, regions = [names[town].split("\t")[0] for town in towns], names[nearest].split("\t")[1:]
    return list(dict.fromkeys(filter(None, [*own_names, *regions])))
