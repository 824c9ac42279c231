"""Tables in, model files in and out, and the bundled penguins."""
