"""What every process asks of the operating system: files, sizes, limits and signals."""
