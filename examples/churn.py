"""Who churns? Find the groups, keep them, and see how they hold up next month.

The customers are synthetic, with three planted groups.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import striate

this_month, next_month = striate.demo_table(seed=0), striate.demo_table(seed=1)

found = striate.find(this_month, target="churned")
print(found, end="\n\n")

print("The first group, for a database:")
print(f"  SELECT * FROM customers WHERE {found[0].rule.sql()}", end="\n\n")

with TemporaryDirectory() as folder:
    found.save(Path(folder, "rules.json"))
    applied = striate.apply(Path(folder, "rules.json"), next_month)
    applied.write(Path(folder, "flagged.csv"))
print(applied)
