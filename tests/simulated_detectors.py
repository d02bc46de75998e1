"""Detectors with known systematic errors, on the full grid of SCROD."""

_COLOURS = "black blue brown green grey orange pink purple red white yellow"
GRID = {
    "type": ["sedan", "sports car", "smart car", "SUV", "coupe"],
    "colour": _COLOURS.split(),
    "angle": [str(it) for it in range(-90, 91, 10)],
    "scale": [f"{it / 2:g}" for it in range(2, 13)],
    "background": _COLOURS.split(),
}
