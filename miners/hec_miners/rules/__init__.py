"""What rule classifiers share: items, counting tasks, and the rules and models that result."""
