"""How each thing is written in a store, and how the forms of earlier formats are read.

Each says its version, and is read by field name. So an upgrade rewrites nothing: it only stamps the
store, in one step, and an old form gives way to the present one when the thing next changes.
"""
