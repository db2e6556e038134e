"""Adds a field of ours to a plant's message, and leaves the rest of its text as it is."""

import msgspec


def with_member(message: bytes, key: str, value: object) -> bytes:
    """Last, as the last of two equal keys wins. What is not a JSON object stays as it is."""
    start, brace, end = message.rpartition(b"}")
    if not brace or end.strip():
        return message
    comma = b"" if start.rstrip().endswith(b"{") else b","
    return start + comma + msgspec.json.encode({key: value})[1:] + end
