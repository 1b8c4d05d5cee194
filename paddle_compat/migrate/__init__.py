"""The `paddle-compat` command."""
