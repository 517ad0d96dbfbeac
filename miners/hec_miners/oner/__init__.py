"""OneR (Holte, 1993): a rule for each value of the one column that predicts best."""
