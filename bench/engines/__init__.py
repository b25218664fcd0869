"""The engines behind one interface, a module each."""
