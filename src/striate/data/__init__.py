"""Files and dataframes become typed columns, and those a Table of one byte per cell."""
