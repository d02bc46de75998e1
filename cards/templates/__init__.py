"""Templates and styles."""
