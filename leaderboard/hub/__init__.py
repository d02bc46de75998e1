"""A board on the Hub: its repo, the pull requests that bring entries, and its site as a Space."""
