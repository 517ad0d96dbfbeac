"""Frequent itemsets and association rules (Agrawal and Srikant, 1994)."""
