"""Kafka's clients, topics and offsets, for the source, the publisher and the commands."""
