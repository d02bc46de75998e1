"""What people and triage make of a workspace's paintings. It needs no FiftyOne."""
