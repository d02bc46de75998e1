"""Guessing which paintings failed. It orders people's work, and decides nothing."""
