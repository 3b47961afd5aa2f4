"""The search that proves that no rule is better: branch and bound over all rules on the micro bins."""
