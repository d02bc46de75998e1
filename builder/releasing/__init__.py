"""From a workspace to a release's folder."""
