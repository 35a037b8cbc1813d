"""The viewer's colours and glyphs. Teams are orange and blue, and differ in shape as well."""

import functools

TEAM = ("#f0a020", "#56b4e9")
UNIT = ("#ffd98a", "#c4e8ff")
CITY = ("#96600c", "#1c639c")
DOOMED_CITY = ("#ff5a3c", "#c58aff")
"""The hatching on a city that will not last the night, and its colour in the compact form."""
HATCH = "▒"
GROUND = (("#262a2c", "#2a2e30"), ("#0e1222", "#111628"))
"""By day and by night, each a chequered pair."""
ROAD = "#8a8272"
RESOURCE = ("#1f8a55", "#7c828c", "#c2c22c")
RESOURCE_INK = ("#86dcae", "#e4e6ea", "#fbfbb8")
INK, NOTE, CURSOR = "#ffffff", "#ff9ad5", "#ffffff"
DAY, NIGHT = "#c8b560", "#5560b8"

UNIT_GLYPH = (("●", "■"), ("◆", "▲"))
"""[team][kind]"""
CITY_LETTER = "AB"
RESOURCE_GLYPH = "♣▪*"


@functools.lru_cache(maxsize=4096)
def mix(base: str, tint: str, share: float) -> str:
    """`share` of the way from one hex colour to another."""
    channels = zip(bytes.fromhex(base[1:]), bytes.fromhex(tint[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()


def outlook(lean: float) -> str:
    """Return a cell's colour, from sure to end as team 0's (`lean` 1) to team 1's (-1)."""
    team = int(lean < 0)
    return mix("#1a1c1e", mix(CITY[team], TEAM[team], 0.35), abs(lean))
