"""Hands events to a running service, over HTTP or through Kafka, so that each counts once."""
