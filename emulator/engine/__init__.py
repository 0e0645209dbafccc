"""Sessions and their threads, played from a scenario.

The engine is synchronous and does no I/O. A thread is data (`state`), a command is checked and
then applied whole (`admission`, `inputs`), and `scheduler` moves threads on one step at a time.
"""
