"""Classical shadows and filtered randomized benchmarking, on arrays of float unitaries and outcomes."""
