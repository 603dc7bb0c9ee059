"""The two implementations of the engine's operations."""
