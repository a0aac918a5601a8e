"""The effective observable O_eff of the Bhattacharyya loss, and its component norms on sampled circuits."""
