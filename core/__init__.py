"""Plumbing that knows nothing of roads: the work engine, safe writing, pictures and models."""

VERSION = "0.3.0"
