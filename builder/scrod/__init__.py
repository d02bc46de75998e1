"""SCROD: cars of a chosen type, colour, angle, scale and background."""
