"""Kafka's input topics as a source, and the way into them from HTTP."""
