"""Frequent itemsets and association rules from baskets in files or in memory."""

from hec.mining.functions import association_rules, frequent_itemsets

__all__ = ["association_rules", "frequent_itemsets"]
