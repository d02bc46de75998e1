"""Seeds that depend on names alone, never on the order of work."""

import hashlib


def derive_seed(*parts: str | int) -> int:
    """A seed of 53 bits, which every JSON reader holds exactly."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 11
