"""CMAR (Li, Han and Pei, 2001): mine class rules as CBA does, keep more, and let them vote."""
