"""Tables, algorithms and models. Nothing here knows a socket or a file."""
