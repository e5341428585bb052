"""A running Label Studio: the server, the team, the queue, and the ML backend."""
