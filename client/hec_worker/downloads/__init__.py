"""Getting chunks from the disk, other workers or the server, and giving them to other workers.

A *download* gets the absent chunks of one array for one attempt. `machine` decides whom to ask, and
touches no socket, thread or disk. `threads` joins it to the worker's threads.
"""
