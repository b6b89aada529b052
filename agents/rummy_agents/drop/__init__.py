"""Rules for when to drop, which any agent can take on with `:drop=NAME`."""
