"""`hec-worker`: a daemon that runs tasks, job after job."""
