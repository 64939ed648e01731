"""What a route does with an item: the one state machine, and the questions asked of it."""
