"""The checker of users' statements: it evaluates syntax trees to exact values and passes them to the prover."""
