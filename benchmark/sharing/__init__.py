"""What may be passed on, and the one way in which anything reaches the Hub."""
