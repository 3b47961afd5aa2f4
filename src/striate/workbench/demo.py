"""`python -m striate.workbench.demo patients.csv` writes a synthetic table to try the workbench on."""

import sys

from striate.demos import patients_table
from striate.display.writing import write_table

if __name__ == "__main__":
    write_table([patients_table()], sys.argv[1])
