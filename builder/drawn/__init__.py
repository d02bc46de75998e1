"""Material for the demo, so that it needs no download: drawn roads, and objects from CC0 photos."""

from .objects import OBJECTS_CREDIT, draw_objects
from .scenes import draw_scenes

__all__ = ["OBJECTS_CREDIT", "draw_objects", "draw_scenes"]
