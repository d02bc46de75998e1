"""Names for the shell to complete. They are looked up only when Tab is pressed."""

from ..core.errors import UserError


def detectors() -> list[str]:
    from ..benchmark.detectors import BUILT_IN

    return list(BUILT_IN)


def recipes() -> list[str]:
    try:
        from ..builder import built_in_recipes
    except UserError:  # without the extra, there is nothing to offer
        return []
    return list(built_in_recipes())


def models() -> list[str]:
    try:
        from ..builder import PROOFS
    except UserError:
        return []
    return list(PROOFS)
