"""Parameter-server programs. The workers hold the parameters and update them together, and a server only waits."""
