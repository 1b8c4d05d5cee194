"""`paddle-compat diff`: one script on a real Paddle and here, compared layer by layer."""
