"""From a plant's messages and files to `Events`. Nothing here remembers an earlier message."""
