"""Sessions and their threads. The engine is synchronous, does no I/O and knows no file format.

It has three seams: `players` decide what agents do, `choices` decide whatever the service is free
to, and each part of `state` is written by one module. `inputs` applies what a client sends, and
`scheduler` moves the threads on, one step at a time.
"""
