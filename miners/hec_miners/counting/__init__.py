"""What every learner that counts over blocks of rows shares."""
