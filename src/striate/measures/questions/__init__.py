"""Questions beyond the mean. Each gives every row a residual and a weight, and the signed mean does the rest."""
