"""Labels and the churn class, one bundle of rows, and the folds and samples drawn from it."""
