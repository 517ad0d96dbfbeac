"""A whole cluster in one thread, on a simulated clock, with faults at chosen messages.

The server is the real coordinator, with its scheduler, transfers, plans, journals and stores. Each
worker has the real state machine of its downloads. Sockets, threads and the workers' disks are
stood in for. A seed decides everything, so a failing run can be repeated.
"""
