"""Frequent itemsets and association rules from baskets in files, in memory or in a stream."""

from hec.mining.functions import RuleStream, association_rules, frequent_itemsets

__all__ = ["RuleStream", "association_rules", "frequent_itemsets"]
