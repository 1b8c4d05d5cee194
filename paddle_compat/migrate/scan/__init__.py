"""`paddle-compat scan`: what a project uses of Paddle, and how much of that runs here."""
