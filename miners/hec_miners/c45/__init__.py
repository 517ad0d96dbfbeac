"""C4.5 (Quinlan, 1993), grown level by level as HEC4.5."""
