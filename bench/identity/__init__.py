"""The parts of the `identity` suite."""
