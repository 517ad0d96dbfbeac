"""Who runs which task: a state machine with no socket, thread, file or clock."""
