"""What travels between server, workers and users. It knows no algorithm."""
