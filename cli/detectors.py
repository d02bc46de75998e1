"""`detectors`."""

from ..core.errors import install_command, missing_modules
from . import options, output


def detectors(as_json: options.Json = False) -> None:
    """List the built-in detectors, with their licences and what they need.

    Example: oddroad detectors
    """
    from ..benchmark.detectors.catalogue import BUILT_IN

    rows = [
        {
            "name": name,
            "kind": "open-vocabulary" if entry.open_vocabulary else "closed-set",
            "licence": entry.licence,
            "extra": entry.extra,
            "installed": not missing_modules(entry.extra),
            "weights": entry.weights,
        }
        for name, entry in BUILT_IN.items()
    ]
    if as_json:
        output.as_json({"detectors": rows})
        return
    output.table(
        ["Name", "Kind", "Licence", "Extra", "Default weights"],
        (
            [
                it["name"],
                it["kind"],
                it["licence"],
                it["extra"] + ("" if it["installed"] else " (missing)"),
                it["weights"].rpartition("/")[2] if "://" in it["weights"] else it["weights"],
            ]
            for it in rows
        ),
        text_columns=5,
    )
    for extra in dict.fromkeys(it["extra"] for it in rows if not it["installed"]):
        output.note(f"For `{extra}`, run: {install_command(extra)}")
    output.note(
        "Also: hf:MODEL_ID for any detector of transformers, module:attribute for your own."
    )
