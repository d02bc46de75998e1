"""Put objects into street scenes, and freeze the result as a release. Needs the `build` extra."""

from ..core.errors import require_extra

require_extra("build", "cv2", "skimage")  # pasting needs no more

from .app import curate  # noqa: E402
from .app.backend import check_database  # noqa: E402
from .building import build  # noqa: E402
from .curation.review import Review  # noqa: E402
from .curation.stocktaking import Stocktake, decisions  # noqa: E402
from .drawn import OBJECTS_CREDIT, draw_objects, draw_scenes  # noqa: E402
from .examining.triaging import triage  # noqa: E402
from .proving import PROOFS, prove  # noqa: E402
from .publishing import Publication, publish, restore  # noqa: E402
from .recipes import Recipe, built_in_recipes, load_recipe, recipe_text  # noqa: E402
from .releasing.freezing import release  # noqa: E402
from .scrod.search import Searched, search  # noqa: E402
from .summary import Summary  # noqa: E402

__all__ = [
    "OBJECTS_CREDIT",
    "PROOFS",
    "Publication",
    "Recipe",
    "Review",
    "Searched",
    "Stocktake",
    "Summary",
    "build",
    "built_in_recipes",
    "check_database",
    "curate",
    "decisions",
    "draw_objects",
    "draw_scenes",
    "load_recipe",
    "prove",
    "publish",
    "recipe_text",
    "release",
    "restore",
    "search",
    "triage",
]
